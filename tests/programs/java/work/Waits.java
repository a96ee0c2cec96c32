// Five threads that each wait in another way, for at least the given time after "waiting 1" is printed.
package work;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.concurrent.locks.LockSupport;

final class Waits extends Thread {
  private static final Object HELD = new Object();
  private static Pipe pipe;
  private static volatile boolean isOver;
  private static volatile int started;
  private final int kind;

  private Waits(String name, int kind) {
    super(name);
    this.kind = kind;
  }

  // It returns at once if `woken` is the caller, which is how it gets compiled.
  static void parks(Thread woken) {
    LockSupport.unpark(woken);
    LockSupport.park(); // parks
  }

  static void sleeps() throws InterruptedException {
    Thread.sleep(Long.MAX_VALUE); // sleeps
  }

  synchronized void awaits() throws InterruptedException {
    while (!isOver) wait(); // awaits
  }

  static void locks() {
    synchronized (HELD) { Part.result++; } // locks
  }

  static void reads() throws IOException {
    pipe.source().read(ByteBuffer.allocate(1)); // reads
  }

  static final class Parker extends Part {
    Thread woken;

    @Override int step(int size) {
      parks(woken);
      return size;
    }
  }

  @Override public void run() {
    try {
      Parker parker = new Parker();
      parker.woken = this;
      if (kind == 0) parker.repeat(0, Part.WARM_STEPS, 100);
      parker.woken = new Thread("never started");
      started++;
      if (kind == 0) while (!isOver) parker.step(0);
      if (kind == 1) sleeps();
      if (kind == 2) awaits();
      if (kind == 3) reads();
      if (kind == 4) locks();
    } catch (InterruptedException | IOException error) {
      if (!isOver) throw new IllegalStateException(error);
    }
  }

  static void waitFor(long milliseconds) throws Exception {
    // Loads the classes that reading needs.
    pipe = Pipe.open();
    pipe.sink().write(ByteBuffer.allocate(1));
    reads();

    String[] kinds = {"parks", "sleeps", "awaits", "reads", "locks"};
    Thread[] threads = new Thread[kinds.length];
    synchronized (HELD) {
      for (int i = 0; i < kinds.length; i++) {
        threads[i] = new Waits("a-waiting-thread-that-".concat(kinds[i]), i);
        threads[i].start();
        // A thread in a system call counts as runnable.
        while (started <= i || (i != 3 && threads[i].getState() == State.RUNNABLE)) Thread.sleep(5);
      }
      Work.report("waiting", 1);
      Thread.sleep(milliseconds);
      isOver = true;
    }
    for (Thread thread : threads) {
      thread.interrupt();
      thread.join();
    }
  }
}
