// The parts that compute.
package work;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.zip.CRC32;

final class Parts {
  static long[] padding;

  // It has more than the 325 bytes of bytecode that the JVM would inline.
  static int leaf(int value, int size) {
    if (size < 0) {
      padding = new long[] {2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2,
                            2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2};
    }
    for (int i = 0; i < size; i++) value = value * 31 + (value >>> 7); // hot
    return value;
  }

  // Two compiled frames, with two inlined methods between them.
  static final class Chain extends Part {
    static int middle(int size) {
      return leaf(size, size) + 1; // in middle
    }

    static int outer(int size) {
      return middle(size) + 1; // in outer
    }

    @Override int step(int size) {
      return outer(size) + 1; // in chain
    }
  }

  // One compiled frame, whose time is all in a method that was inlined twice over.
  static final class Inlined extends Part {
    static int callee(int value, int size) {
      for (int i = 0; i < size; i++) value = value * 37 + (value >>> 5); // inlined and hot
      return value;
    }

    static int caller(int size) {
      return callee(size, size) + 1; // in caller
    }

    @Override int step(int size) {
      return caller(size) + 1; // in inlined
    }
  }

  // Its time is in dispatch stubs, prologues and epilogues.
  static final class Megamorphic extends Part {
    interface Sided { int sides(int value); }
    abstract static class Shape implements Sided { abstract int area(int value); }

    static final class Square extends Shape {
      @Override int area(int value) { return value * value; }
      @Override public int sides(int value) { return value + 4; }
    }

    static final class Triangle extends Shape {
      @Override int area(int value) { return value / 2; }
      @Override public int sides(int value) { return value + 3; }
    }

    static final class Circle extends Shape {
      @Override int area(int value) { return value * 3; }
      @Override public int sides(int value) { return value + 1; }
    }

    private final Shape[] shapes = {new Square(), new Triangle(), new Circle()};
    private final Sided[] sided = {shapes[0], shapes[1], shapes[2]};

    @Override int step(int size) {
      int value = size;
      for (int i = 0; i < size; i++) value = sided[i % 3].sides(shapes[i % 3].area(value));
      return value;
    }
  }

  // Its time is in the JVM's hand-written routines.
  static final class Stubs extends Part {
    private static final int LONGEST = 50_000;
    private final byte[] bytes = new byte[2 * LONGEST];
    private final Object[] objects = new Object[LONGEST];
    private final String[] strings = new String[LONGEST];
    private final CRC32 checksum = new CRC32();
    private final MessageDigest digest = MessageDigest.getInstance("SHA-256");

    Stubs() throws NoSuchAlgorithmException {}

    @Override int step(int size) {
      size = Math.min(size, LONGEST);
      for (int i = 0; i < 8; i++) System.arraycopy(bytes, i, bytes, LONGEST, size);
      System.arraycopy(objects, 0, strings, 0, size / 4);
      checksum.update(bytes, 0, size);
      digest.update(bytes, 0, 128 + size / 4);
      double sum = 0;
      for (int i = 0; i < size / 50; i++) sum += Math.sin(i) + Math.pow(1.5, sum % 3);
      return (int) sum;
    }
  }

  // Java calls C, which calls Java, which computes first in Java and then in C.
  static final class Jni extends Part {
    static native int down(int size);
    static native int spin(int size);

    static int up(int size) {
      return leaf(size, size) + spin(size); // in up
    }

    @Override int step(int size) {
      return down(size) + 1; // in jni
    }
  }

  // The same calls without the work, so that the time is in the crossings themselves.
  static final class Crossings extends Part {
    @Override int step(int size) {
      int value = 0;
      for (int i = 0; i < size / 50; i++) value += Jni.down(1);
      return value;
    }
  }

  static final class Steady extends Part {
    @Override int step(int size) {
      int value = size;
      for (int i = 0; i < size; i++) value = value * 41 + (value >>> 3);
      return value;
    }
  }

  static final class Grows extends Part {
    @Override int step(int size) {
      int value = size;
      for (int i = 0; i < size; i++) value = value * 43 + (value >>> 9);
      return value;
    }
  }
}
