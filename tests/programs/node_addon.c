// The add-on of node_work.js. down(f, size) computes in C, and then calls f(size). threadTime() is the
// thread's CPU time in milliseconds.
#include "tests/programs/workload.h"

// The little of Node-API that it needs. Each returns 0 on success.
typedef struct Opaque* Handle;
int napi_get_cb_info(Handle env, Handle info, size_t* count, Handle* arguments, Handle* self, void** data);
int napi_get_value_int32(Handle env, Handle value, int32_t* result);
int napi_create_double(Handle env, double value, Handle* result);
int napi_call_function(Handle env, Handle self, Handle function, size_t count, const Handle* arguments,
                       Handle* result);
int napi_create_function(Handle env, const char* name, size_t length, Handle (*function)(Handle, Handle),
                         void* data, Handle* result);
int napi_set_named_property(Handle env, Handle object, const char* name, Handle value);

NOINLINE static void native_leaf(int size) { spin(size); }

NOINLINE static Handle addon_down(Handle env, Handle info) {
  size_t count = 2;
  Handle arguments[2];
  Handle self = NULL;
  int32_t size = 0;
  check(napi_get_cb_info(env, info, &count, arguments, &self, NULL) == 0);
  check(napi_get_value_int32(env, arguments[1], &size) == 0);
  native_leaf(4 * size);
  Handle result = NULL;
  check(napi_call_function(env, self, arguments[0], 1, &arguments[1], &result) == 0);
  return result;
}

static Handle thread_time(Handle env, Handle info) {
  (void)info;
  Handle result = NULL;
  check(napi_create_double(env, (double)cpu_time() / MILLISECONDS, &result) == 0);
  return result;
}

static void export_function(Handle env, Handle exports, const char* name, Handle (*body)(Handle, Handle)) {
  Handle function = NULL;
  check(napi_create_function(env, NULL, 0, body, NULL, &function) == 0);
  check(napi_set_named_property(env, exports, name, function) == 0);
}

__attribute__((visibility("default"))) Handle napi_register_module_v1(Handle env, Handle exports) {
  export_function(env, exports, "down", addon_down);
  export_function(env, exports, "threadTime", thread_time);
  return exports;
}
