// The style and the controls of a flame graph, which are the same in every one.
#pragma once

#include <string_view>

namespace wick {

// It is dark if the system is, or the other way round after the key t. A viewer that knows no variables
// shows it light.
inline constexpr std::string_view kFlameStyle = R"css(
:root { --page: #ffffff; --text: #16191d; --strength: 1; color-scheme: light; background: var(--page); }
:root.swapped { --page: #16191e; --text: #f4f6f8; --strength: 0.5; color-scheme: dark; }
@media (prefers-color-scheme: dark) {
  :root { --page: #16191e; --text: #f4f6f8; --strength: 0.5; color-scheme: dark; }
  :root.swapped { --page: #ffffff; --text: #16191d; --strength: 1; color-scheme: light; }
}
text, input, button, #tip { font: 12px sans-serif; }
text { fill: var(--text); }
#page { fill: var(--page); }
svg svg rect { fill-opacity: var(--strength); }
#boxes > svg { cursor: pointer; }
#boxes rect { stroke: var(--page); stroke-width: 1; }
#boxes .narrow rect { stroke: none; }
#boxes > svg:hover rect { stroke: var(--text); }
#boxes > svg.cursor rect { stroke: var(--text); stroke-width: 4; }
#boxes .narrow text, #boxes .away, #tip:empty { display: none; }
#boxes .above { opacity: 0.55; }
#boxes .match rect { fill: #ee66ee; }
#tip-place { pointer-events: none; }
#tip {
  width: fit-content; padding: 3px 6px; border: 1px solid; overflow-wrap: anywhere;
  background: var(--page); color: var(--text);
}
)css";

inline constexpr std::string_view kFlameControls = R"svg(
<foreignObject y="4" width="320" height="28"><div xmlns="http://www.w3.org/1999/xhtml">
<input id="search" type="search" size="28" placeholder="Search with a regex (/)" aria-label="Search"/>
<button id="reset">Reset (Esc)</button>
</div></foreignObject>
<text id="matched" x="760" y="20"/>
<text id="detail" y="43">Arrows move. Enter or a click zooms in, Backspace out. n and N go to matches. t is light or dark.</text>
)svg";

// The whole name and the amounts of the box that the keys are on.
inline constexpr std::string_view kFlameTip =
    R"svg(<foreignObject id="tip-place" x="1%" width="98%" height="100%">
<div xmlns="http://www.w3.org/1999/xhtml" id="tip" role="status"/></foreignObject>
)svg";

}  // namespace wick
