/** An error as Resend words it; this is also the response's body. */
export interface Refusal {
  statusCode: number;
  name: string;
  message: string;
}

export function refusal(statusCode: number, name: string, message: string): Refusal {
  return { statusCode, name, message };
}
