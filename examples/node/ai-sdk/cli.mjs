// The agent as a command: a question on standard input, the answer on standard output.
import { text } from "node:stream/consumers";
import { answer, connect } from "./agent.mjs";

let orders;
try {
  orders = await connect();
  console.log(await answer(orders, await text(process.stdin)));
} catch (error) {
  console.error(error.name);
  console.log("Sorry, I could not reach our systems. Please try again later.");
} finally {
  await orders?.close();
}
