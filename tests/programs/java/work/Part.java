// Work that is warmed up in a thread named "cold", and then repeated in a thread of its own. So a test knows which
// samples must have the part's stack without looking at their stacks.
package work;

abstract class Part {
  // Small steps reach the compilers' thresholds soon. Large ones take milliseconds, and so leave next to no time
  // in their callers, even where a busy machine has emptied the caches by the time that they return.
  static final int SMALL = 50;
  static final int LARGE = 5_000_000;
  static final int WARM_STEPS = 30_000;
  static volatile int result;

  abstract int step(int size);

  // With these beside it, the call of a step is megamorphic, so the step is never inlined.
  static final class First extends Part { @Override int step(int size) { return 1; } }
  static final class Second extends Part { @Override int step(int size) { return 2; } }
  static final class Third extends Part { @Override int step(int size) { return 3; } }
  private static final Part[] OTHERS = {new First(), new Second(), new Third()};

  // Reads the clock every 5 to 10 ms.
  final void repeat(int size, long leastSteps, long milliseconds) {
    Part[] parts = {this, OTHERS[0], OTHERS[1], OTHERS[2]};
    long now = Work.cpuTime();
    long end = now + milliseconds * 1_000_000;
    for (long steps = 0, batch = 1; steps < leastSteps || now < end; ) {
      for (int i = 0; i < 4 * batch; i++) result = parts[i & 3].step(size); // in repeat
      steps += batch;
      long before = now;
      now = Work.cpuTime();
      if (now - before < 5_000_000) batch *= 2;
    }
  }

  private final class Runner extends Thread {
    private final boolean isWarm;
    private final long milliseconds;

    Runner(String name, boolean isWarm, long milliseconds) {
      super(name);
      this.isWarm = isWarm;
      this.milliseconds = milliseconds;
    }

    @Override public void run() {
      repeat(isWarm ? LARGE : SMALL, isWarm ? 1 : WARM_STEPS, milliseconds); // in run
    }
  }

  final void measure(String name, long milliseconds) throws InterruptedException {
    Thread cold = new Runner("cold", false, Math.min(milliseconds / 2, 300));
    cold.start();
    cold.join();
    Thread warm = new Runner(name, true, milliseconds);
    warm.start();
    Work.report("warm", 1);
    warm.join();
  }
}
