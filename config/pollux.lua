-- A Wireshark dissector for Pollux, as docs/protocol.md describes it.
--   wireshark -X lua_script:pollux.lua FILE
-- or copy it to ~/.local/lib/wireshark/plugins/.

local pollux = Proto("pollux", "Pollux")
local raw = Proto("pollux_raw", "Pollux on Ethernet")

local VERSION = 1
local RAW_ETHERTYPE = 0x88b5
local GROUP_PORT = 7400
local DELAY_UNIT_NS = 64
local ENTRY_BYTES = 20

-- Names

local function numbered(first, words)
  local names = {}
  for word in words:gmatch("%S+") do
    names[first] = word
    first = first + 1
  end
  return names
end

local TYPES = numbered(1, [[packed begin more ack probe open cookie start reset unreliable datagram
  datagram_probe remote fragment]])
local OUTSIDE_FLOWS = {unreliable = true, datagram = true, datagram_probe = true}
local FLAGS = numbered(0, "ack_now confirm congested duplicate probed")
local REASONS = numbered(1, "no_port unknown dropped")
local OPERATIONS = numbered(1, "put get fetch_add reply")
local FAULTS = numbered(0, "none wrong_key out_of_range misaligned no_right closed")
local GROUP_KINDS = numbered(1, [[packed first more last_word report arrived passed join leave
  installed hello stalled repair refusal view go slow roll_call stranger]])
local CAUSES = numbered(0, [[none no_host no_port peer_silent peer_closed peer_restarted
  flow_dropped frames_lost too_large earlier_failure closed too_many_peers wrong_key out_of_range
  misaligned no_right region_closed no_owner no_group group_full left too_slow cut_off owner_left
  owner_lost daemon_lost]])

-- Fields

local fields = {}
local function declare(name, make, ...)
  fields[name] = make("pollux." .. name, ...)
end

-- Declares numbers that follow each other. Each is {name, bytes, label, base or table of names}.
local function layout(prefix, rows)
  for _, row in ipairs(rows) do
    local names = type(row[4]) == "table" and row[4] or nil
    row.field = prefix .. row[1]
    if row[4] == "host" then
      declare(row.field, ProtoField.ipv4, row[3])
    else
      local display = not names and row[4] or base.DEC
      declare(row.field, ProtoField["uint" .. 8 * row[2]], row[3], display, names)
    end
  end
  return rows
end

local FLOW = layout("", {{"token", 4, "Token", base.HEX}, {"seq", 4, "Number"}})
local ACKNOWLEDGED = layout("", {
  {"ack_token", 4, "Acknowledged token", base.HEX}, {"ack", 4, "Acknowledged up to"}})
local INCARNATIONS = layout("", {
  {"destination", 4, "Destination's incarnation", base.HEX},
  {"source", 4, "Source's incarnation", base.HEX}})
local LENGTH = layout("message.", {{"length", 2, "Length"}})
local MESSAGE_HEAD = layout("begin.", {
  {"size", 8, "Message's size"}, {"length", 2, "Length in this frame"}})
local ACK = layout("ack.", {
  {"probe", 8, "Probe's stamp"}, {"base", 4, "Bitmap's base"}, {"taken", 4, "Taken up to"}})
local PROBE = layout("probe.", {{"stamp", 8, "Stamp"}})
local GREETING = layout("greeting.", {
  {"stamp", 8, "Stamp"}, {"issued", 8, "Cookie issued"}, {"signature", 8, "Signature", base.HEX},
  {"max_message", 8, "Largest message"}, {"opener", 4, "Opener's incarnation", base.HEX},
  {"acceptor", 4, "Acceptor's incarnation", base.HEX}, {"frame_payload", 2, "Frame payload"},
  {"version", 1, "Version"}, {"ordered", 1, "Ordered"}})
local RESET = layout("reset.", {
  {"stamp", 8, "Stamp"}, {"refuser", 4, "Refuser's incarnation", base.HEX},
  {"reason", 1, "Reason", REASONS}, {"refused", 1, "Refused type", TYPES}})
local REMOTE = layout("remote.", {
  {"key", 8, "Key, or the request's token", base.HEX},
  {"offset", 8, "Offset, or the request's number"}, {"value", 8, "Value"},
  {"kind", 1, "Kind", OPERATIONS}, {"fault", 1, "Fault", FAULTS}, {"notice", 1, "Notice"}})
local FRAGMENT = layout("fragment.", {
  {"type", 1, "Whole frame's type", TYPES}, {"index", 1, "Index"}, {"count", 1, "Count"}})
local FRAGMENT_TOTAL = layout("fragment.", {{"total", 2, "Whole body's length"}})
local GROUP_KIND = layout("group.", {
  {"kind", 1, "Kind", GROUP_KINDS}, {"urgent", 1, "Urgent"}, {"sequenced", 1, "Sequenced"}})
local GROUP_HEAD = layout("group.", {
  {"view", 4, "View"}, {"id", 8, "Group", base.HEX}, {"member", 4, "Member"}, {"seq", 4, "Cell"},
  {"number", 8, "Message's number"}, {"value", 8, "Value"}})
local RULES = layout("group.rules.", {
  {"slow_after", 8, "Slow after (ns)"}, {"max_message", 8, "Largest message"},
  {"window", 4, "Window"}, {"fanout", 2, "Fan-out"},
  {"order", 1, "Order", numbered(0, "sender total")},
  {"slow", 1, "Slow members", numbered(0, "wait evict skip")}})
local ENTRY = layout("group.entry.", {
  {"member", 4, "Member"}, {"host", 4, "Host", "host"}, {"incarnation", 4, "Incarnation", base.HEX},
  {"engine", 4, "Engine's incarnation", base.HEX}, {"port", 2, "Port"},
  {"cause", 1, "Cause", CAUSES}})

declare("version", ProtoField.uint8, "Version", base.DEC, nil, 0xf0)
declare("type", ProtoField.uint8, "Type", base.DEC, TYPES, 0x0f)
declare("flags", ProtoField.uint8, "Flags", base.HEX)
for place, name in pairs(FLAGS) do
  declare("flags." .. name, ProtoField.bool, name, 8, nil, bit.lshift(1, place))
end
declare("credit", ProtoField.uint32, "Credit (frames)")
declare("ack_delay", ProtoField.uint32, "Acknowledgement's delay (ns)")
declare("ack.bitmap", ProtoField.bytes, "Bitmap")
declare("ack.arrived", ProtoField.string, "Arrived")
declare("message", ProtoField.none, "Message")
declare("group.entry", ProtoField.none, "Entry")
declare("group.name", ProtoField.string, "Name")
declare("data", ProtoField.bytes, "Data")
declare("reserved", ProtoField.bytes, "Reserved")
pollux.fields = fields

local malformed = ProtoExpert.new("pollux.malformed", "Malformed Pollux frame",
  expert.group.MALFORMED, expert.severity.ERROR)
pollux.experts = {malformed}

-- Reading

-- A cursor over a frame. It ends a dissection by raising a table, which `dissect` catches.
local Reader = {}
Reader.__index = Reader

local function require_that(condition, fault)
  if not condition then error({fault = fault}) end
end

function Reader:left() return self.limit - self.at end
function Reader:say(...) self.words[#self.words + 1] = string.format(...) end

function Reader:take(bytes)
  require_that(bytes <= self:left(), "too short")
  if self.at + bytes > self.tvb:len() then error({}) end -- The capture's snap length ends here.
  self.at = self.at + bytes
  return self.tvb(self.at - bytes, bytes)
end

function Reader:numbers(tree, rows)
  local values = {}
  for _, row in ipairs(rows) do
    local range = self:take(row[2])
    tree:add_le(fields[row.field], range)
    values[row[1]] = row[2] == 8 and range:le_uint64():tonumber() or range:le_uint()
  end
  return values
end

function Reader:reserved(tree, bytes)
  local range = self:take(bytes)
  tree:add(fields.reserved, range)
  if range:uint64() ~= UInt64(0) then self.unusual = true end
end

-- As much of the next `bytes` as was captured, or nil.
function Reader:peek(bytes)
  local captured = math.min(bytes, self.tvb:len() - self.at)
  return captured > 0 and self.tvb(self.at, captured) or nil
end

function Reader:rest(tree, field)
  local range = self:peek(self:left())
  if range then tree:add(field or fields.data, range) end
  self.at = self.limit
end

function Reader:subtree(tree, field, bytes)
  local range = self:peek(bytes)
  return range and tree:add(field, range) or tree
end

-- Has `read` see only the next `bytes`.
function Reader:within(bytes, read, ...)
  require_that(bytes <= self:left(), "a message is longer than its frame")
  local limit = self.limit
  self.limit = self.at + bytes
  read(self, ...)
  self.at, self.limit = self.limit, limit
end

local function counted(count, noun)
  return string.format("%d %s%s", count, noun, count == 1 and "" or "s")
end

local function packed_messages(reader, tree, read_message)
  local count, bytes = 0, 0
  repeat
    local item = reader:subtree(tree, fields.message, 2)
    local length = reader:numbers(item, LENGTH).length
    reader:within(length, read_message, item, true)
    item:append_text(", " .. counted(length, "byte"))
    count, bytes = count + 1, bytes + length
  until reader:left() == 0
  return counted(count, "message") .. ", " .. counted(bytes, "byte")
end

local function plain_message(reader, tree) reader:rest(tree) end

-- Groups

local function entry(reader, tree)
  local item = reader:subtree(tree, fields["group.entry"], ENTRY_BYTES)
  local values = reader:numbers(item, ENTRY)
  reader:reserved(item, 1)
  return values
end

local group_bodies = {}

function group_bodies.packed(reader, tree, is_whole)
  if is_whole then reader:say("(%s)", packed_messages(reader, tree, plain_message)) end
end

function group_bodies.join(reader, tree)
  entry(reader, tree)
  reader:rest(tree, fields["group.name"])
end

function group_bodies.refusal(reader, tree)
  reader:say("cause=%s", CAUSES[entry(reader, tree).cause] or "?")
end

function group_bodies.view(reader, tree, is_whole)
  reader:numbers(tree, RULES)
  while reader:left() >= (is_whole and 1 or ENTRY_BYTES) do entry(reader, tree) end
end

local function group_message(reader, tree, is_whole)
  local kind = GROUP_KINDS[reader:numbers(tree, GROUP_KIND).kind]
  require_that(kind, "unknown kind of group message")
  reader:reserved(tree, 1)
  local head = reader:numbers(tree, GROUP_HEAD)
  reader:say("group %s view=%d member=%d cell=%d", kind, head.view, head.member, head.seq)
  if group_bodies[kind] then group_bodies[kind](reader, tree, is_whole) end
  reader:rest(tree)
end

-- Frames

local bodies = {}

function bodies.packed(reader, tree)
  local summary = packed_messages(reader, tree, reader.read_message)
  if reader.read_message == plain_message then reader:say("%s", summary) end
end
bodies.unreliable = bodies.packed
bodies.datagram = bodies.packed

function bodies.begin(reader, tree)
  local head = reader:numbers(tree, MESSAGE_HEAD)
  require_that(head.length == reader:left() and head.length <= head.size, "wrong length")
  reader:say("%d of %.0f bytes", head.length, head.size)
  reader.read_message(reader, tree, head.length == head.size)
end

function bodies.more(reader, tree)
  reader:reserved(tree, 2)
  reader:say("%s", counted(reader:left(), "byte"))
  reader:rest(tree)
end

local function arrived_runs(bitmap, first)
  local runs, start = {}, nil
  for place = 0, 8 * bitmap:len() do
    local index = math.floor(place / 8)
    local is_set = index < bitmap:len() and
      bit.band(bitmap:get_index(index), bit.lshift(1, place % 8)) ~= 0
    if is_set and not start then
      start = place
    elseif start and not is_set then
      runs[#runs + 1] = string.format(start == place - 1 and "%.0f" or "%.0f-%.0f",
        (first + start) % 2 ^ 32, (first + place - 1) % 2 ^ 32)
      start = nil
    end
  end
  return table.concat(runs, ",")
end

function bodies.ack(reader, tree, header)
  if header.token ~= 0 or header.seq ~= 0 then reader.unusual = true end
  local first = reader:numbers(tree, ACK).base
  if reader:left() == 0 then return end
  local range = reader:take(reader:left())
  local runs = arrived_runs(range:bytes(), first)
  tree:add(fields["ack.bitmap"], range):add(fields["ack.arrived"], range, runs):set_generated()
  if runs ~= "" then reader:say("arrived=%s", runs) end
end

function bodies.probe(reader, tree) reader:numbers(tree, PROBE) end
bodies.datagram_probe = bodies.probe

function bodies.open(reader, tree)
  local greeting = reader:numbers(tree, GREETING)
  reader:reserved(tree, 4)
  reader:say("%s frame_payload=%d", greeting.ordered ~= 0 and "ordered" or "unordered",
    greeting.frame_payload)
end
bodies.cookie = bodies.open
bodies.start = bodies.open

function bodies.reset(reader, tree)
  local reset = reader:numbers(tree, RESET)
  require_that(REASONS[reset.reason], "unknown reason")
  reader:reserved(tree, 2)
  reader:say("reason=%s refused=%s", REASONS[reset.reason], TYPES[reset.refused] or "?")
end

function bodies.remote(reader, tree)
  local head = reader:numbers(tree, REMOTE)
  require_that(OPERATIONS[head.kind] and FAULTS[head.fault], "unknown operation or fault")
  reader:reserved(tree, 5)
  reader:say("%s offset=%.0f value=%.0f", OPERATIONS[head.kind], head.offset, head.value)
  if head.fault ~= 0 then reader:say("fault=%s", FAULTS[head.fault]) end
  reader.read_message = plain_message
  bodies.begin(reader, tree)
end

function bodies.fragment(reader, tree)
  local head = reader:numbers(tree, FRAGMENT)
  reader:reserved(tree, 1)
  local total = reader:numbers(tree, FRAGMENT_TOTAL).total
  require_that(TYPES[head.type] and head.index < head.count, "it is no part of a frame")
  local stride = math.ceil(total / head.count)
  require_that(reader:left() == math.min(stride, total - head.index * stride), "wrong length")
  reader:say("%d/%d of %s, %d of %d bytes", head.index + 1, head.count, TYPES[head.type],
    reader:left(), total)
  reader:rest(tree)
end

local function small_float(byte)
  return byte < 32 and byte or bit.lshift(16 + byte % 16, bit.rshift(byte, 4) - 1)
end

local function flags_in(reader, tree)
  local range = reader:take(1)
  local item, names = tree:add(fields.flags, range), {}
  for place = 0, #FLAGS do
    item:add(fields["flags." .. FLAGS[place]], range)
    if bit.band(range:uint(), bit.lshift(1, place)) ~= 0 then names[#names + 1] = FLAGS[place] end
  end
  if bit.rshift(range:uint(), #FLAGS + 1) ~= 0 then reader.unusual = true end
  return names
end

local function frame(reader, tree)
  local kind = reader:take(1)
  tree:add(fields.version, kind)
  tree:add(fields.type, kind)
  local name = TYPES[kind:uint() % 16]
  require_that(bit.rshift(kind:uint(), 4) == VERSION, "unknown version")
  require_that(name, "unknown type")
  reader:say("%s", name)

  local flags = flags_in(reader, tree)
  if #flags > 0 then reader:say("[%s]", table.concat(flags, ",")) end
  local credit, delay = reader:take(1), reader:take(1)
  tree:add(fields.credit, credit, small_float(credit:uint()))
  tree:add(fields.ack_delay, delay, small_float(delay:uint()) * DELAY_UNIT_NS)
  local header = reader:numbers(tree, FLOW)
  if header.token ~= 0 then reader:say("seq=%d", header.seq) end
  local opposite = reader:numbers(tree, OUTSIDE_FLOWS[name] and INCARNATIONS or ACKNOWLEDGED)
  if (opposite.ack_token or 0) ~= 0 then
    reader:say("ack=%d credit=%d", opposite.ack, small_float(credit:uint()))
  end
  reader.has_header = true

  bodies[name](reader, tree, header)
  if reader:left() > 0 then reader.unusual = true end
  reader:rest(tree)
end

-- The frame is from `at` to `limit`. Returns the reader, with `fault` set if it is malformed.
local function dissect(tvb, pinfo, tree, at, limit)
  local is_group = pinfo.src_port == GROUP_PORT and pinfo.dst_port == GROUP_PORT
  local reader = setmetatable({tvb = tvb, at = at, limit = limit, words = {},
    read_message = is_group and group_message or plain_message}, Reader)
  local finished, ending = pcall(frame, reader, tree)
  if not finished and type(ending) ~= "table" then error(ending, 0) end
  reader.fault = not finished and ending.fault
  return reader
end

local function mark_malformed(tree, fault)
  tree:add_proto_expert_info(malformed, "Malformed Pollux frame: " .. fault)
  return "[Malformed: " .. fault .. "]"
end

local function show(tvb, pinfo, root, at, limit)
  local captured = math.min(limit, tvb:len()) - at
  local tree = captured > 0 and root:add(pollux, tvb(at, captured)) or root:add(pollux)
  local reader = dissect(tvb, pinfo, tree, at, limit)
  if reader.fault then reader:say("%s", mark_malformed(tree, reader.fault)) end
  pinfo.cols.protocol = "Pollux"
  pinfo.cols.info = string.format("%d → %d %s", pinfo.src_port, pinfo.dst_port,
    table.concat(reader.words, " "))
end

function pollux.dissector(tvb, pinfo, root) show(tvb, pinfo, root, 0, tvb:reported_len()) end

DissectorTable.get("udp.port"):add_for_decode_as(pollux)

-- Finding frames in UDP

-- Stands for a tree, in a dissection that must leave no trace.
local nowhere = {}
setmetatable(nowhere, {__index = function() return function() return nowhere end end})

-- Only a flawless frame claims its pair of ports. From then on, flawed ones are marked.
pollux:register_heuristic("udp", function(tvb, pinfo, root)
  local trial = dissect(tvb, pinfo, nowhere, 0, tvb:reported_len())
  if not trial.has_header or trial.fault or trial.unusual then return false end
  pinfo.conversation = pollux
  show(tvb, pinfo, root, 0, tvb:reported_len())
  return true
end)

-- Or a port that Wireshark knows, such as 7 or 7000, would go to its usual protocol.
set_preference("udp.try_heuristic_first", true)

-- Raw Ethernet

local RAW_HEADER_BYTES = 18
local CRC_BYTES = 4

local raw_fields = {
  crc = ProtoField.uint32("pollux_raw.crc", "CRC-32C", base.HEX),
  crc_good = ProtoField.bool("pollux_raw.crc_good", "CRC is right"),
  source = ProtoField.ipv4("pollux_raw.source", "Source"),
  destination = ProtoField.ipv4("pollux_raw.destination", "Destination"),
  source_port = ProtoField.uint16("pollux_raw.source_port", "Source port"),
  destination_port = ProtoField.uint16("pollux_raw.destination_port", "Destination port"),
  length = ProtoField.uint16("pollux_raw.length", "Length"),
}
raw.fields = raw_fields

local bad_crc = ProtoExpert.new("pollux_raw.bad_crc", "Wrong CRC", expert.group.CHECKSUM,
  expert.severity.ERROR)
raw.experts = {bad_crc}

local CRC_TABLE = {}
for byte = 0, 255 do
  local crc = byte
  for _ = 1, 8 do crc = bit.bxor(bit.rshift(crc, 1), bit.band(crc, 1) * 0x82f63b78) end
  CRC_TABLE[byte] = crc
end

-- As a signed number.
local function crc32c(bytes)
  local crc = -1
  for at = 1, #bytes do
    crc = bit.bxor(bit.rshift(crc, 8), CRC_TABLE[bit.band(bit.bxor(crc, bytes:byte(at)), 0xff)])
  end
  return bit.bnot(crc)
end

function raw.dissector(tvb, pinfo, root)
  pinfo.cols.protocol = "Pollux"
  local tree = root:add(raw, tvb(0, math.min(tvb:len(), RAW_HEADER_BYTES)))
  local has_header = tvb:len() >= RAW_HEADER_BYTES
  local size = RAW_HEADER_BYTES + (has_header and tvb(16, 2):uint() or 0)
  if size > tvb:reported_len() then pinfo.cols.info = mark_malformed(tree, "too short") end
  if size > tvb:reported_len() or not has_header then return tvb:len() end

  local crc = tree:add(raw_fields.crc, tvb(0, CRC_BYTES))
  tree:add(raw_fields.source, tvb(4, 4))
  tree:add(raw_fields.destination, tvb(8, 4))
  tree:add(raw_fields.source_port, tvb(12, 2))
  tree:add(raw_fields.destination_port, tvb(14, 2))
  tree:add(raw_fields.length, tvb(16, 2))
  pinfo.src, pinfo.dst = tvb(4, 4):ipv4(), tvb(8, 4):ipv4()
  pinfo.src_port, pinfo.dst_port = tvb(12, 2):uint(), tvb(14, 2):uint()

  show(tvb, pinfo, root, RAW_HEADER_BYTES, size)
  if size <= tvb:len() then
    local is_good = crc32c(tvb:raw(CRC_BYTES, size - CRC_BYTES)) == tvb(0, CRC_BYTES):int()
    crc:add(raw_fields.crc_good, tvb(0, CRC_BYTES), is_good):set_generated()
    if not is_good then
      crc:add_proto_expert_info(bad_crc)
      pinfo.cols.info:append(" [Wrong CRC]")
    end
  end
  return math.min(size, tvb:len())
end

DissectorTable.get("ethertype"):add(RAW_ETHERTYPE, raw)
