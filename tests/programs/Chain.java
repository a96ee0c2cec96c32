// java Chain BUSY PARKED MILLISECONDS [IDLE]: so many threads named "busy" compute in outer > middle > leaf, and for
// the last third of the time in outer > middle > lateLeaf. Others wait in park(). It exits IDLE milliseconds later.
// MILLISECONDS is CPU time if any thread is busy.
// Run it with -XX:-Inline, since a map does not describe inlined calls.
import java.util.concurrent.locks.LockSupport;

public class Chain {
  static volatile boolean isLate;
  static volatile boolean isDone;
  static volatile int result;

  static int leaf(int value) {
    for (int i = 0; i < 5000; i++) value = value * 31 + (value >>> 7);
    return value;
  }

  static int lateLeaf(int value) {
    for (int i = 0; i < 5000; i++) value = value * 37 + (value >>> 5);
    return value;
  }

  static int middle(int value) {
    return (isLate ? lateLeaf(value) : leaf(value)) + 1;
  }

  static int outer(int value) {
    return middle(value) + 1;
  }

  static void start(String name, Runnable body) {
    Thread thread = new Thread(body, name);
    thread.setDaemon(true);
    thread.start();
  }

  static long cpuMilliseconds() {
    return ProcessHandle.current().info().totalCpuDuration().get().toMillis();
  }

  static void letPass(long milliseconds, boolean isCpuTime) throws InterruptedException {
    if (isCpuTime) {
      for (long end = cpuMilliseconds() + milliseconds; cpuMilliseconds() < end; ) Thread.sleep(50);
    } else {
      Thread.sleep(milliseconds);
    }
  }

  public static void main(String[] arguments) throws InterruptedException {
    for (int i = Integer.parseInt(arguments[1]); i > 0; i--) start("parked", LockSupport::park);
    for (int i = Integer.parseInt(arguments[0]); i > 0; i--) {
      start("busy", () -> {
        while (!isDone) result = outer(1);
      });
    }
    long third = Long.parseLong(arguments[2]) / 3;
    boolean isBusy = !arguments[0].equals("0");
    letPass(2 * third, isBusy);
    isLate = true;
    letPass(third, isBusy);
    if (arguments.length > 3) {
      isDone = true;
      Thread.sleep(Long.parseLong(arguments[3]));
    }
    System.out.println("done");
  }
}
