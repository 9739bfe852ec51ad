// Stands in for a model, so that the example needs no key: node scripted-model.mjs [PORT]
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

function nextMessage(messages) {
  const question = messages.find(({ role }) => role === "user").content;
  const id = question.match(/[A-Z]\d{4}/)[0];
  const [order, refund] = messages.filter(({ role }) => role === "tool").map(({ content }) => content);
  const call = (name) => ({
    tool_calls: [{ id: `call_${name}`, type: "function", function: { name, arguments: `{"order_id":"${id}"}` } }],
  });
  if (order === undefined) return call("get_order");
  if (!order.includes("delivered")) return { content: `Sorry, I could not look up order ${id}.` };
  if (!/refund/i.test(question)) return { content: `Order ${id} was delivered.` };
  if (refund === undefined) return call("refund");
  return { content: refund === '{"status":"refunded"}' ? `I refunded order ${id}.` : "Sorry, I could not confirm the refund." };
}

createServer(async (request, response) => {
  const message = { role: "assistant", content: null, ...nextMessage((await json(request)).messages) };
  const choices = [{ index: 0, message, finish_reason: message.tool_calls ? "tool_calls" : "stop" }];
  const usage = { prompt_tokens: 120, completion_tokens: 20, total_tokens: 140 };
  response.setHeader("Content-Type", "application/json").end(JSON.stringify({ id: "1", model: "scripted", choices, usage }));
}).listen(process.argv[2] ?? 8123, "127.0.0.1");
