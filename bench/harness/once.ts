/** For a measurement that several scenarios draw on: it is made for the first that asks. */
export function once<Result>(measure: () => Promise<Result>): () => Promise<Result> {
  let result: Promise<Result> | undefined;
  return () => {
    result ??= measure();
    return result;
  };
}
