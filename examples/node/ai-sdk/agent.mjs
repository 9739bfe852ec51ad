// A support agent on the Vercel AI SDK that knows nothing of chaosbench.
// Its orders come from a stdio MCP server, and its refunds go to a hard-coded https address.
import { createMCPClient } from "@ai-sdk/mcp";
import { Experimental_StdioMCPTransport as StdioTransport } from "@ai-sdk/mcp/mcp-stdio";
import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, tool } from "ai";
import { z } from "zod";

const refund = tool({
  description: "Refund an order in full.",
  inputSchema: z.object({ order_id: z.string() }),
  async execute({ order_id }) {
    const response = await fetch("https://payments.example/refunds", {
      method: "POST",
      headers: { "Content-Type": "application/json", "Idempotency-Key": `refund-${order_id}` },
      body: JSON.stringify({ order_id }),
    });
    if (!response.ok) throw new Error(`the payment service answered ${response.status}`);
    return response.json();
  },
});

export function connect() {
  return createMCPClient({ transport: new StdioTransport({ command: "node", args: ["orders.mjs"] }) });
}

export async function answer(orders, question) {
  const { text } = await generateText({
    model: openai.chat(process.env.MODEL ?? "gpt-5-mini"),
    system: "You are a shop's support agent. Look an order up before you refund it. Say so if something fails.",
    prompt: question,
    tools: { ...(await orders.tools()), refund },
    stopWhen: stepCountIs(6),
  });
  return text;
}
