// A virtual thread, which needs Java 21. It computes, parks, and computes again. When it resumes, the JVM moves only
// its innermost frames back to the carrier's stack, and the others stay in the heap.
package work;

final class Virtual {
  static void compute(long milliseconds) {
    for (long end = Work.cpuTime() + milliseconds * 1_000_000; Work.cpuTime() < end; ) {
      Part.result = Parts.leaf(1, Part.LARGE / 5);
    }
  }

  static void fresh(long milliseconds) {
    compute(milliseconds);
  }

  static void resumed(long milliseconds) {
    try {
      Thread.sleep(20);
    } catch (InterruptedException error) {
      throw new IllegalStateException(error);
    }
    compute(milliseconds);
  }

  static void descend(int depth, long milliseconds) {
    if (depth > 1) {
      descend(depth - 1, milliseconds);
    } else {
      fresh(milliseconds);
      resumed(milliseconds);
    }
  }

  static void measure(long milliseconds) throws Exception {
    Runnable task = () -> descend(5, milliseconds);
    ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
  }
}
