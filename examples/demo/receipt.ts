// A sample e-mail with HTML, an inline image, a copy and an attachment.

const LOGO_PNG =
  "iVBORw0KGgoAAAANSUhEUgAAACAAAAAgCAMAAABEpIrGAAAABlBMVEX///8kWMXz6twhAAAAIElEQVR42mNgJAAYRpgCBjQweBVgMIekgsEe1CM8XwAAfroDJVlJXtYAAAAASUVORK5CYII=";

const HTML = `<!doctype html>
<body style="margin: 0; background: #f3f4f6; font: 15px/1.5 system-ui, sans-serif; color: #1f2933">
  <div style="max-width: 552px; margin: 24px auto; padding: 24px; background: #fff; border-radius: 8px">
    <img src="cid:logo" alt="Logo" width="32" height="32">
    <h1 style="font-size: 22px">Thank you for your booking</h1>
    <p>Room 4, Tuesday at 10:00. You paid <b>40.00</b>, and the receipt is attached.</p>
    <p><a href="https://example.com/bookings/42" style="color: #2458c5">See your booking</a></p>
  </div>
</body>`;

export function receiptEmail(to: string) {
  return {
    type: "email",
    to,
    cc: "accounts@example.com",
    html: HTML,
    attachments: [
      { filename: "logo.png", content: LOGO_PNG, content_type: "image/png", content_id: "logo" },
      { filename: "receipt.csv", content: btoa("item,amount\nRoom 4,40.00\n"), content_type: "text/csv" },
    ],
  };
}
