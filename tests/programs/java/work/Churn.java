// Loads one generation of classes after another, runs it until it is compiled, deoptimises it and unloads it. Each is
// a copy of Made00000 with its own number in every name. Prints when each began and ended, in Unix milliseconds.
package work;

import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;

public final class Churn extends Thread {
  public interface Generation {
    int enter(int size, boolean shouldDeoptimise);
  }

  private static final class Loader extends ClassLoader {
    private final String number;

    Loader(String number) {
      this.number = number;
    }

    @Override protected Class<?> findClass(String name) throws ClassNotFoundException {
      String file = name.replace(number, "00000").replace('.', '/').concat(".class");
      try {
        byte[] bytes = Files.readAllBytes(Paths.get(System.getProperty("java.class.path"), file));
        bytes = new String(bytes, StandardCharsets.ISO_8859_1).replace("00000", number)
            .getBytes(StandardCharsets.ISO_8859_1);
        return defineClass(name, bytes, 0, bytes.length);
      } catch (java.io.IOException error) {
        throw new ClassNotFoundException(name, error);
      }
    }
  }

  private final long milliseconds;

  private Churn(long milliseconds) {
    super("churn");
    this.milliseconds = milliseconds;
  }

  static Generation load(String number) throws ReflectiveOperationException {
    return (Generation) new Loader(number).loadClass("work.Made".concat(number)).getConstructor().newInstance();
  }

  static void exercise(Generation generation, long milliseconds) {
    for (long end = Work.cpuTime() + milliseconds * 1_000_000; Work.cpuTime() < end; ) {
      for (int i = 0; i < 500; i++) Part.result = generation.enter(100, false);
    }
  }

  static void live(String number) throws ReflectiveOperationException {
    Generation generation = load(number);
    exercise(generation, 25);
    Part.result = generation.enter(1_000_000, true);
    exercise(generation, 10);
  }

  @Override public void run() {
    try {
      long end = Work.cpuTime() + milliseconds * 1_000_000;
      for (int generation = 10_001; Work.cpuTime() < end; generation++) {
        String number = Integer.toString(generation);
        Work.report("began".concat(number), System.currentTimeMillis());
        live(number);
        Work.report("ended".concat(number), System.currentTimeMillis());
        System.gc();
      }
    } catch (ReflectiveOperationException error) {
      throw new IllegalStateException(error);
    }
  }

  static void measure(long milliseconds) throws InterruptedException {
    // Inlined in `exercise`, a generation would live on there, and could be blamed for the code beside it.
    for (int i = 0; i < 10; i++) {
      exercise(new Generation() { @Override public int enter(int size, boolean flag) { return 1; } }, 1);
      exercise(new Generation() { @Override public int enter(int size, boolean flag) { return 2; } }, 1);
      exercise(new Generation() { @Override public int enter(int size, boolean flag) { return 3; } }, 1);
    }
    Thread thread = new Churn(milliseconds);
    thread.start();
    thread.join();
  }
}
