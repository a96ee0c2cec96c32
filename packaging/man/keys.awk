# Turns config/wickd.yaml, whose comments describe the keys below them, into the KEYS section of wickd.yaml(5).
function roff(line) {
  gsub(/-/, "\\-", line)
  gsub(/`/, "", line)
  return "\\&" line
}

# Keys that share a comment share a paragraph.
function end_paragraph() {
  if (keys != "") printf "%s%s", keys, comment
  keys = comment = ""
}

/^$/ { end_paragraph() }

/^ *#/ {
  if (keys != "") end_paragraph()
  sub(/^ *# ?/, "")
  comment = comment (comment == "" ? "" : ".br\n") roff($0) "\n"
  next
}

/^[a-z]/ { section = "" }

/^ *[a-z_]+:/ {
  key = substr($1, 1, length($1) - 1)
  is_section = NF == 1
  sub(/^[^:]*/, "")
  if (!is_section || comment != "") keys = keys (keys == "" ? ".TP" : ".TQ") "\n\\fB" section key "\\fR" roff($0) "\n"
  if (is_section) section = key "."
}

END { end_paragraph() }
