// Browsers have this; TypeScript's library before 5.1 does not.
declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
  constructor(format: "deflate");
}
