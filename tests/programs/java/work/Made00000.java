// The pattern of Churn's generations.
package work;

public final class Made00000 implements Churn.Generation {
  // Compiled code relies on this having no subclass, until Other is loaded.
  static class Base {
    int factor00000() { return 31; }
  }

  static final class Other extends Base {
    @Override int factor00000() { return 33; }
  }

  Base base = new Base();
  int[] garbage;

  int left00000(int value, int size) {
    for (int i = 0; i < size; i++) value = value * 31 + (value >>> 7);
    return value;
  }

  int right00000(int value, int size) {
    garbage = new int[32];
    for (int i = 0; i < size; i++) value = value * 37 + (value >>> 5);
    return value;
  }

  // It is too long to be inlined. So its callers are deoptimised while it runs, and stay so until it returns.
  int change00000(int size, boolean shouldDeoptimise) {
    if (size < 0) {
      return new long[] {2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2,
                         2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2}.length;
    }
    if (shouldDeoptimise) {
      try {
        base = (Base) Class.forName("work.Made00000$Other").getDeclaredConstructor().newInstance();
      } catch (ReflectiveOperationException error) {
        throw new IllegalStateException(error);
      }
    }
    return right00000(size, size);
  }

  int middle00000(int size, boolean shouldDeoptimise) {
    return change00000(size, shouldDeoptimise) * base.factor00000();
  }

  @Override public int enter(int size, boolean shouldDeoptimise) {
    return left00000(middle00000(size, shouldDeoptimise), size);
  }
}
