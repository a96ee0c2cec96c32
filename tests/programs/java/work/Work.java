// java -cp DIRECTORY work.Work PART[=THREAD] MILLISECONDS...: runs each part in turn, for that much CPU time.
// DIRECTORY has the classes and libjava_work.so. tests/e2e/java_test.cpp finds lines by the comments at their ends.
package work;

import java.io.File;

public final class Work {
  // Of the calling thread or its carrier, in nanoseconds.
  static native long cpuTime();

  static void report(String name, long value) {
    System.out.println(name.concat(" ").concat(Long.toString(value)));
  }

  static void run(String part, String thread, long milliseconds) throws Exception {
    switch (part) {
      case "chain": new Parts.Chain().measure(thread, milliseconds); break;
      case "inlined": new Parts.Inlined().measure(thread, milliseconds); break;
      case "megamorphic": new Parts.Megamorphic().measure(thread, milliseconds); break;
      case "stubs": new Parts.Stubs().measure(thread, milliseconds); break;
      case "jni": new Parts.Jni().measure(thread, milliseconds); break;
      case "crossings": new Parts.Crossings().measure(thread, milliseconds); break;
      case "steady": new Parts.Steady().measure(thread, milliseconds); break;
      case "grows": new Parts.Grows().measure(thread, milliseconds); break;
      case "names":
        // The JVM stores the first two as Latin-1, and the third as UTF-16.
        new Parts.Chain().measure("a-thread-with-a-long-name-1", milliseconds);
        new Parts.Chain().measure("Größenprüfung-der-Bestellungen", milliseconds);
        new Parts.Chain().measure("注文を処理するスレッド-🧵", milliseconds);
        break;
      case "waits": Waits.waitFor(milliseconds); break;
      case "virtual": Virtual.measure(milliseconds); break;
      case "churn": Churn.measure(milliseconds); break;
      default: throw new IllegalArgumentException(part);
    }
  }

  public static void main(String[] arguments) throws Exception {
    Thread.setDefaultUncaughtExceptionHandler(new Thread.UncaughtExceptionHandler() {
      @Override public void uncaughtException(Thread thread, Throwable error) {
        error.printStackTrace();
        System.exit(1);
      }
    });
    System.load(new File(System.getProperty("java.class.path"), "libjava_work.so").getAbsolutePath());
    for (int i = 0; i < arguments.length; i += 2) {
      String[] names = arguments[i].split("=");
      run(names[0], names[names.length - 1], Long.parseLong(arguments[i + 1]));
    }
  }
}
