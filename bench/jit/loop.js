// Computes for ever in a few functions, like Loop.java.
function mix(value) {
  return (Math.imul(value ^ (value >>> 15), 0x2c1b3c6d) + 1) | 0;
}

function descend(depth, value) {
  if (depth > 0) return mix(descend(depth - 1, value));
  for (let i = 0; i < 10000; i++) value = mix(value);
  return value;
}

for (;;) globalThis.sink = descend(10, globalThis.sink | 0);
