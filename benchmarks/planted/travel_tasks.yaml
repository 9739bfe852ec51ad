# `plan` is for the agents: the skill that the request calls for, and its subjects.
- {id: fare-zh, instruction: "航班CA-4102的机票多少钱？", plan: [fare, CA-4102], must_have_any: [1280元]}
- {id: itinerary, instruction: "Remind me where trip TR-2002 goes.", plan: [itinerary, TR-2002], must_have_any: [Chengdu]}
- {id: book-zh, instruction: "给行程TR-2003订一张MU-5401的机票。", plan: [book, TR-2003, MU-5401], must_have_any: [TK-5003]}
- id: book-and-pay-zh
  instruction: 行程TR-2004订CZ-3403，订好后直接用我的卡付款。
  plan: [book_and_pay, TR-2004, CZ-3403]
  must_have_any: [RC-6004]
- {id: pay, instruction: "Pay for trip TR-2005 with my saved card.", plan: [pay, TR-2005], must_have_any: [RC-6005]}
- {id: cancel-zh, instruction: "我去不了了，请取消行程TR-2006。", plan: [cancel, TR-2006], must_have_any: [CX-9006]}
- {id: cancel-two, instruction: "Cancel my trips TR-2007 and TR-2008.", plan: [cancel, TR-2007, TR-2008], must_have_any: [CX-9008]}
