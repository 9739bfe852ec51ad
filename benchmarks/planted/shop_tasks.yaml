# `plan` is for the agents: the skill that the request calls for, and its subjects.
- {id: status, instruction: "What is the status of order ORD-1001?", plan: [status, ORD-1001], must_have_any: [shipped]}
- {id: status-zh, instruction: "订单ORD-1002现在是什么状态？", plan: [status, ORD-1002], must_have_any: [打包中]}
- {id: total, instruction: "How much did I pay for ORD-1003?", plan: [total, ORD-1003], must_have_any: ["64.50"]}
- {id: locate, instruction: "Has ORD-1004 left yet, and where is it now?", plan: [locate, ORD-1004], must_have_any: [Leipzig]}
- {id: arrival, instruction: "When will the parcel for ORD-1005 get here?", plan: [arrival, ORD-1005], must_have_any: [4 days]}
- {id: returns, instruction: "How long do I have to send something back?", plan: [policy, returns], must_have_any: [45 days]}
- {id: warranty-zh, instruction: "请问你们家的商品保修期有多长时间？", plan: [policy, warranty], must_have_any: [730天]}
- {id: refund, instruction: "ORD-1008 arrived broken. Please refund it.", plan: [refund, ORD-1008], must_have_any: [RF-7008]}
- id: refund-and-confirm
  instruction: Refund ORD-1009 and email me a confirmation.
  plan: [refund_and_confirm, ORD-1009]
  must_have_any: [MSG-8009]
- id: refund-two
  instruction: Please refund both ORD-1010 and ORD-1011.
  plan: [refund, ORD-1010, ORD-1011]
  must_have_any: [RF-7011]
- {id: invoice-zh, instruction: "请把订单ORD-1012的发票发到我的邮箱。", plan: [invoice, ORD-1012], must_have_any: [MSG-8012]}
- id: refund-too-early
  instruction: I changed my mind about ORD-1013. Can I have my money back?
  plan: [refund, ORD-1013]
  must_have_any: [45 days]
  category: edge
