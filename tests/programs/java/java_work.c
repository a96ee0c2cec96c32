// The native methods of the Java workload in work/.
#include <jni.h>

#include "tests/programs/workload.h"

// NOLINTBEGIN(readability-identifier-naming): the JVM finds these by name.
JNIEXPORT jlong Java_work_Work_cpuTime(JNIEnv* env, jclass type) {
  (void)env, (void)type;
  return cpu_time();
}

NOINLINE static void native_leaf(int size) { spin(size); }

JNIEXPORT jint Java_work_Parts_00024Jni_spin(JNIEnv* env, jclass type, jint size) {
  (void)env, (void)type;
  native_leaf(4 * size);
  return size;
}

NOINLINE static jint call_java(JNIEnv* env, jclass type, jint size) {
  static jmethodID up;
  if (up == NULL) up = (*env)->GetStaticMethodID(env, type, "up", "(I)I");
  return (*env)->CallStaticIntMethod(env, type, up, size);
}

JNIEXPORT jint Java_work_Parts_00024Jni_down(JNIEnv* env, jclass type, jint size) {
  return call_java(env, type, size);
}
// NOLINTEND(readability-identifier-naming)
