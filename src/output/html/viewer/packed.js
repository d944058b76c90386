// Reads what packed.cpp writes.

/**
 * Returns a function that reads the next number: base-64 digits of five bits, low first, with 32 for "more".
 * @param {string} text
 */
function numberReader(text) {
  const digits = new Uint8Array(128);
  [..."ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"].forEach((letter, value) => {
    digits[letter.charCodeAt(0)] = value;
  });
  let at = 0;
  return () => {
    let value = 0;
    for (let scale = 1; ; scale *= 32) {
      const digit = digits[text.charCodeAt(at++)];
      value += (digit & 31) * scale;
      if (!(digit & 32)) return value;
    }
  };
}
