// Computes for ever in a few methods, like loop.js.
public class Loop {
  static volatile int sink;

  static int mix(int value) {
    return (value ^ value >>> 15) * 0x2c1b3c6d + 1;
  }

  static int descend(int depth, int value) {
    if (depth > 0) return mix(descend(depth - 1, value));
    for (int i = 0; i < 10000; i++) value = mix(value);
    return value;
  }

  public static void main(String[] arguments) {
    while (true) sink = descend(10, sink);
  }
}
