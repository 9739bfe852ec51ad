// The agent as a service, which keeps one MCP connection for all its requests.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { answer, connect } from "./agent.mjs";

const orders = await connect();

createServer(async (request, response) => {
  const { instruction } = await json(request);
  const reply = await answer(orders, instruction).catch((error) => {
    console.error(error.name);
    return "Sorry, I could not reach our systems. Please try again later.";
  });
  response.setHeader("Content-Type", "application/json").end(JSON.stringify({ answer: reply }));
}).listen(process.env.PORT ?? 8000, "127.0.0.1");
