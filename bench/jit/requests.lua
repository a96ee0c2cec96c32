-- wrk's requests to either shop. Its argument, if any, is the milliseconds that a connection rests between two.
local words = {"Red", "Oak", "Desk", "Lamp"}
local requests, sent = {}, 0

function init(arguments)
  if arguments[1] then
    delay = function() return tonumber(arguments[1]) end
  end
  for i = 1, 300 do
    local order = string.format('{"email": "buyer.%d@shop.example", "items": [%d, %d, %d]}', i, i, 2 * i, 3 * i)
    table.insert(requests, wrk.format("GET", "/items/" .. i))
    table.insert(requests, wrk.format("GET", "/search?q=" .. words[i % #words + 1]))
    table.insert(requests, wrk.format("POST", "/orders", {["Content-Type"] = "application/json"}, order))
  end
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
