# Copies a valid configuration, with `socket` and `storage.directory` moved into the folder $STATE.
# Handles top-level keys that start a line, and a storage section that is a block or {on one line}.

function in_state(name, path) {
  path = ENVIRON["STATE"] "/" name
  gsub(/'/, "''", path)
  return "'" path "'"
}

NR == 1 { sub(/^\357\273\277/, "") }
{ sub(/\r$/, "") }
/^[ \t]*(#|$)/ || /^(---|\.\.\.|\{\})[ \t]*(#|$)/ { next }

/^[^ ]/ {
  section = $0
  sub(/[ \t]*:.*/, "", section)
  gsub(/["']/, "", section)
}
section == "socket" { next }
section != "storage" { print; next }

# The other keys of storage are kept for the end.
{
  sub(/^[^ ][^:]*:/, "")
  sub(/[ \t]#.*/, "")
  count = split($0, entries, /[{,}]/)
  for (i = 1; i <= count; i++) {
    sub(/^[ \t]+/, "", entries[i])
    if (entries[i] != "" && entries[i] !~ /^["']?directory/) storage = storage "\n  " entries[i]
  }
}

END {
  print "socket: " in_state("control.sock")
  print "storage:\n  directory: " in_state("state") storage
}
