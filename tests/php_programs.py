"""Seeded PHP, from a small grammar. `<name>` stands for one of that name's rules."""

import re

from horizon_lint.php.builtins.text import FUNCTIONS

DECLARATIONS = r"""
const LIMIT = 3;
enum Size: string {
    case Small = 'a'; case Large = 'b,c'; case One = '1';
    const FIRST = self::Small;
    function label() { return match ($this) { self::Small => 's', default => strtolower($this->name) }; }
}
enum Level: int { case Low = 1; case High = 2; }
class Base {
    const NAME = 'base';
    const NAMES = [self::NAME, 'x' . LIMIT];
    static function name() { return static::NAME . self::NAME; }
}
class Box extends Base {
    const NAME = 'box';
    function __construct(public $held = 7) {}
    function put($value) { $this->held = $value; return $this; }
}
function pair($first, $second = 'd') { return [$first, $second]; }
function gather(...$all) { return $all; }
function append(&$list, $item) { $list[] = $item; }
function factorial($n) { return $n < 2 ? 1 : $n * factorial($n - 1); }
function each_of($list) { foreach ($list as $item) { yield $item; } }
"""

# Rules are separated by two or more spaces, or by a new line.
_VALUES = {
    "int": "0  1  2  3  -1  -2  7  10  0x1F  017  0b11  1_000  LIMIT",
    "number": "<int>  <int>  <int>  1.5  -0.0  2.0  0.1  -2.5  1e3  1e15  0.00001  PHP_INT_MAX",
    "text": r"""''  '0'  '1'  '01'  '1.0'  '1e1'  ' 2'  '2 '  '-0'  '3x'  'a'  'Ab'  'b,c'  ' a b '  'é'  'it\'s\n'
        'true'
        "t\t\x41\101\u{e9}\$\q"  '/a/b'  '9223372036854775807'  '9223372036854775808'  'az'""",
    "scalar": "<int>  <number>  <text>  <text>  true  FALSE  null",
    "key": "0  1  2  '1'  'a'  'b'  '01'  true  null",
    "array": """[]  [<scalar>]  [<text>, <text>]  [<int>, <int>, <int>]  array(<scalar>, <scalar>, <scalar>)
        [<key> => <scalar>, <scalar>]  [<key> => <scalar>, <key> => <scalar>]
        [<key> => [<scalar>], [<key> => <int>]]""",
    "leaf": "<scalar>  <scalar>  <scalar>  <array>",
    "any": "<leaf>  <leaf>  (<operation>)  <text_call>  <array_call>  <declared>",
    "list": "<array>  <array>  <array>  [<any>, <any>]  [...<list>, <any>]  (<list> + <list>)  range(<int>, <int>)",
    "symbol": "+  -  *  /  %  **  .  .  &  |  ^  <<  >>  ==  ===  !=  !==  <  <=  >  >=  <=>  &&  ||  xor  and  ??  ?:",
    "cast": "(int)  (float)  (string)  (bool)  (array)  !  -  +  @",
    "operation": """<scalar> <symbol> <scalar>  <any> <symbol> <any>  <int> <symbol> <int> <arithmetic> <int>
        <cast> <any>  <cast> <number> <arithmetic> <int>  <any> ? <any> : <any>  <list>[<key>] ?? <any>
        <list>[<key>]  <text>[<int>]
        match (<scalar>) { <scalar>, <scalar> => <any>, <scalar> => <any>, default => <any> }
        (fn ($v) => [$v, <any>])(<any>)  isset(<array>[<key>])  empty(<any>)  <any> instanceof Base""",
    "arithmetic": "+  -  *  %  **  /",
    "pure": "  ".join(FUNCTIONS),
    "text_call": """<pure>(<any>)  <pure>(<scalar>)  <pure>(<scalar>)  <pure>(<text>, <text>)  <pure>(<text>, <int>)
        <pure>(<int>, <int>)  substr(<text>, <int>, <int>)  explode(',', <text>, <int>)  round(<number>)
        str_replace(<leaf>, <leaf>, <text>)  filter_var(<scalar>, FILTER_VALIDATE_INT)  dirname(<text>, <int>)
        filter_var(<scalar>, FILTER_VALIDATE_BOOL)  sprintf('%s-%d%%', <scalar>, <scalar>)  implode(<text>, <list>)
        parse_url('https://a.test:80/b', PHP_URL_HOST)  is_string(<any>)  is_int(<any>)  is_array(<any>)
        is_null(<any>)  is_float(<any>)  is_bool(<any>)  call_user_func('trim', <text>)""",
    "of_one": "array_values  array_keys  array_unique  array_reverse  array_filter  array_sum  count  min  max",
    "of_two": """array_merge  array_replace  array_replace_recursive  array_combine  array_diff  array_intersect
        array_fill_keys""",
    "array_call": """<of_one>(<list>)  <of_one>(<list>)  <of_two>(<list>, <list>)  <of_two>(<list>, <list>)
        min(<scalar>, <scalar>)  max(<scalar>, <scalar>, <scalar>)  in_array(<scalar>, <list>)  array_chunk(<list>, 2)
        in_array(<scalar>, <list>, true)  array_key_exists(<key>, <list>)  array_column([<array>, <array>], 'a')
        array_map(fn ($v) => <any>, <list>)  array_map(strval(...), <list>)  array_map(null, <list>)
        array_filter(<list>, fn ($v) => $v > <scalar>)  call_user_func_array('pair', <list>)""",
    "declared": """Size::Small->value  Size::FIRST->name  Size::Large->label()  Size::tryFrom(<text>)?->name
        Level::from(<int>)->name  array_column(Size::cases(), 'value')  (Size::One === Size::tryFrom(<text>))
        Box::name()  Box::NAMES  Box::class  (new Box)->held  (new Box(<any>))->put(<any>)->held  pair(<any>)
        pair(second: <any>, first: <any>)  gather(...<array>)  factorial(2)  [...each_of(<list>)]
        get_class(new Box)""",
}
_PROGRAMS = {
    "program": "$x = <int>; $s = <text>; $l = <array>; $o = new Box; <block> <block> return <result>;",
    "result": "$x  $s  $l  $o->held  [$x, $s, $l]",
    "block": "<step>  <step> <step>  <step> <control>  <control>",
    "variable": "$x  $s  $o->held",
    "value": r"""<scalar>  <variable>  $x + <int>  $s . <text>  "$s-{$x}$l[0]"  count($l)  $l[<key>] ?? <scalar>
        (<test> ? <value> : <value>)  match (true) { <test> => <scalar>, default => <scalar> }""",
    "test": """$x > <int>  $s == <text>  <variable>  isset($l[<key>])  !(<test>)  (<test> && <test>)
        (<test> || <test>)""",
    "step": """<variable> = <value>;  <variable> = <value>;  $x += <int>;  $x++;  --$x;  $s .= <value>;  $l[] = <value>;
        $l[<key>] = <value>;  $l[<key>] ??= <value>;  unset($l['a']);  $l = array_merge($l, <array>);
        [$x, $s] = [$s, $x];  ['a' => $s] = ['a' => <value>];  append($l, <value>);  array_push($l, <value>);
        array_unshift($l, <value>);  $o->put(<value>);  $o = clone $o;  $x = $x++ + 1;  $l = array_filter($l);
        $f = fn () => $x; $x = <int>; $s = $f();  (function () use (&$x, $s) { $x = <int>; $s = 'inner'; })();""",
    "jump": "break;  continue;  return <result>;  <step>",
    "body": "<block>  <step> if (<test>) { <jump> } <step>",
    "control": """if (<test>) { <block> }  if (<test>) { <block> } elseif (<test>) { <step> } else { <block> }
        if (<test>): <step> else: <step> endif;  if (<test>) { return <result>; }
        foreach (<array> as $k => $v) { $s .= $k; <body> }  foreach ($l as $v) { <body> }
        for ($i = 0, $n = 0; $i < 3 && $n < 3; $i++, $n++) { <step> }  $w = 0; while ($w++ < 2) { <step> }
        $w = 0; do { <step> if (<test>) { <jump> } } while (++$w < 2);
        switch (<variable>) { case <scalar>: <step> case <scalar>: <step> break; default: <step> }
        foreach ([1, 2] as $m) { foreach ([3, 4] as $x) { if (<test>) { <jump> } <step> } <step> }
        try { <step> if (<test>) { throw new Exception; } } catch (Exception) { <step> } finally { <step> }""",
}
GRAMMAR = {name: re.split(r"\s{2,}", rules) for name, rules in (_VALUES | _PROGRAMS).items()}
RUN_TIME_GRAMMAR = GRAMMAR | {"test": ["$a", "$b", "$c", "!$a", "$b", "$c", *GRAMMAR["test"]]}
"""Its conditions also depend on the booleans `$a`, `$b` and `$c`."""
MAX_DEPTH = 7


def generate(random, name, grammar=GRAMMAR, depth=0):
    # Each name's first rule does not recur, so taking it ends the text.
    rule = random.choice(grammar[name]) if depth < MAX_DEPTH else grammar[name][0]
    return re.sub(r"<(\w+)>", lambda inner: generate(random, inner[1], grammar, depth + 1), rule)
