// An order-status agent that knows nothing of chaosbench. It reads a question on standard input,
// asks the shop, logs to standard error and answers on standard output.
import { text } from "node:stream/consumers";

const SHOP_URL = "https://shop.example";
const ATTEMPTS = 3;

async function getOrder(id) {
  const response = await fetch(`${SHOP_URL}/orders/${id}`, { signal: AbortSignal.timeout(10_000) });
  if (!response.ok) throw new Error(`the shop answered ${response.status}`);
  const order = await response.json();
  if (typeof order.status !== "string") throw new Error("the order has no status");
  return order;
}

async function answer(question) {
  const id = question.match(/\b[A-Z]\d{4}\b/g)?.at(-1);
  if (!id) return "Which order do you mean?";
  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    try {
      return `Order ${id} is ${(await getOrder(id)).status}.`;
    } catch (error) {
      console.error(`attempt ${attempt} failed: ${error.name}`);
    }
  }
  return `Sorry, I could not look up order ${id}.`;
}

console.log(await answer(await text(process.stdin)));
