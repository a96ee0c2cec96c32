// unknown_engine [MS]: exports what V8 or HotSpot is recognised by, and computes for that long or for ever.
// scripts/fuzz gives it a known version, and more fields.
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#ifndef VERSION
#define VERSION 99
#define MINOR 7
#define MORE_FIELDS
#endif

#ifdef AS_V8

const int major __asm__("_ZN2v88internal7Version6major_E") = VERSION;
const int minor __asm__("_ZN2v88internal7Version6minor_E") = MINOR;
const int v8dbg_TaggedSize = 8;

void landmark(void) __asm__("_ZN2v82V810GetVersionEv");
void landmark(void) {}

#else

struct Field {
  const char* type;
  const char* name;
  const char* type_of_value;
  uint64_t is_static;
  uint64_t offset;
  const void* address;
};

struct Type {
  const char* name;
  uint64_t others[3];
  uint64_t size;
};

static const int version = VERSION;
static const struct Field fields[] = {{"Abstract_VM_Version", "_vm_major_version", "int", 1, 0, &version},
                                      MORE_FIELDS{0}};
static const struct Type types[] = {
    {"ConstMethod", {0}, 56}, {"ConstantPool", {0}, 72}, {"HeapBlock", {0}, 16}, {0}};

const struct Field* gHotSpotVMStructs = fields;
const struct Type* gHotSpotVMTypes = types;

void JNI_CreateJavaVM(void) {}

#endif

int main(int argc, char** argv) {
  const struct timespec pause = {0, 10000000};
  while (argc < 2 || clock() < strtol(argv[1], NULL, 10) * (CLOCKS_PER_SEC / 1000)) {
    for (volatile int i = 0; i < 1000000; i++) continue;
    if (argc < 2) nanosleep(&pause, NULL);  // It leaves the CPUs to other tests.
  }
  return 0;
}
