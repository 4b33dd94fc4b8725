/** A long series of costly cases gives the suite a sample, and `npm run bench -- exhaustive` all of it. */
export function sampled(sample, all) {
  return process.env.EXHAUSTIVE ? all : sample;
}

/** For cases that differ little. */
export function oneOf(all, index = 0) {
  return sampled([all[index]], all);
}
