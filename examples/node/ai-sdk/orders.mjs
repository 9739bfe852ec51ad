// The shop's MCP server.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const server = new McpServer({ name: "orders", version: "1.0.0" });
server.registerTool(
  "get_order",
  { description: "Look an order up.", inputSchema: { order_id: z.string() }, annotations: { readOnlyHint: true } },
  ({ order_id }) => ({ content: [{ type: "text", text: JSON.stringify({ id: order_id, status: "delivered" }) }] }),
);
await server.connect(new StdioServerTransport());
