// go:build cgo

void callback(void);

static volatile int count;

void c_leaf(void) {
  for (int i = 0; i < 20000000; i++) count++;
}

void c_outer(void) {
  callback();
  count++;
}
