/** Choices that depend only on the seed. It is a linear congruential generator, of which the high bits are used. */
export function seeded(seed) {
  let state = Math.imul(seed, 2654435761);
  const fraction = () => ((state = (Math.imul(state, 1664525) + 1013904223) | 0) >>> 0) / 2 ** 32;
  const below = (limit) => Math.floor(fraction() * limit);
  return { fraction, below, pick: (list) => list[below(list.length)] };
}
