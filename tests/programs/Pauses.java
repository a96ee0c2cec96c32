// A JVM that stops all its threads twice, for over 50 ms each: for a collection, and for a thread dump that
// searches the heap for locks. The thread `bystander` has no part in either. The thread `planter` asks for
// both, and also sleeps. Run it with -XX:ParallelGCThreads=1.
//
// It prints "ready", begins once the file args[0] exists, and prints "WHAT BEFORE AFTER" in Unix milliseconds
// for each step, and then "done". It ends args[1] milliseconds later.
import com.sun.management.OperatingSystemMXBean;
import java.io.File;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

public class Pauses {
  static Object[] live;

  static void grow() {
    for (int i = 0; i < 4_000_000; i++) live = new Object[] {live};
  }

  static void sleep(long milliseconds) {
    try {
      Thread.sleep(milliseconds);
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }

  static long cpuMilliseconds() {
    return ((OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean()).getProcessCpuTime() / 1_000_000;
  }

  // The heap grows until the step has taken that much CPU time, however fast or busy the machine is.
  static void step(String what, long leastCpu, Runnable action) {
    for (;;) {
      long cpu = cpuMilliseconds();
      long before = System.currentTimeMillis();
      action.run();
      long after = System.currentTimeMillis();
      if (cpuMilliseconds() - cpu >= leastCpu) {
        System.out.println(what + " " + before + " " + after);
        sleep(20);
        return;
      }
      grow();
    }
  }

  public static void main(String[] args) {
    new Thread(() -> plant(args), "planter").start();
  }

  static void plant(String[] args) {
    Thread bystander = new Thread(() -> { for (;;) sleep(5); }, "bystander");
    bystander.setDaemon(true);
    bystander.start();
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    threads.dumpAllThreads(true, true);
    cpuMilliseconds();
    grow();
    System.out.println("ready");
    while (!new File(args[0]).exists()) sleep(10);
    step("collection", 120, System::gc);
    step("dump", 120, () -> threads.dumpAllThreads(true, true));
    step("sleep", 0, () -> sleep(150));
    System.out.println("done");
    sleep(Long.parseLong(args[1]));
  }
}
