<?php

// PHP's part of library_needs.cpp.
function lacks() {
    return ['nanoseconds', 'tuples', 'symbols', 'undefined', 'dates', 'exact numbers', 'using exact numbers', 'matches',
        'using matches', 'using surplus', 'using signatures', 'operators', 'managers'];
}

// As the owner.
function are_floats($first, $nested) { return [is_float($first), is_float($nested['at'][0])]; }
enum Size: string { case Large = 'L'; }
function make_enum() { return Size::Large; }
function make_path() { return new SplFileInfo('/dev/null'); }
function make_file($text) {
    fwrite($file = fopen('php://memory', 'w+'), $text);
    rewind($file);
    return $file;
}
function text_in($file) { return stream_get_contents($file, offset: 0); }
function doubled($number) { return 2 * $number; }
function area($width, $height) { return $width * $height; }
function tally() {
    try { for ($total = 0; ; ) $total += yield $total; } catch (Throwable) { yield 'stopped'; }
}
class Ghost {
    function __get($name) { return null; }
    function __call($name, $words) { return "<$name>$words[0]</$name>"; }
}
class Channel {
    function display() { return 'a channel'; }
    function send($text) { return "sent $text"; }
}
function make_ghost() { return new Ghost(); }
function make_channel() { return new Channel(); }
function make_numbers() { return koine()->ref([10, 20, 30, 40, 50]); }
class Greeter {
    function __construct(private $who) {}
    function greet() { return "Hello, {$this->title()}!"; }
    function title() { return $this->who; }
}
function is_greeter($value) { return $value instanceof Greeter; }
class CodedError extends Exception { public $status; }
class NarrowerError extends CodedError {}
class OtherError extends Exception {}
function fail_with_code($status) {
    $error = new NarrowerError('no');
    $error->status = $status;
    throw $error;
}

// As the reader.
function use_instant($make) { return [($when = $make()) instanceof DateTimeImmutable, $when]; }
function write_float($check) { return $check(koine()->float(1), ['at' => [koine()->float(2)]]); }
function write_tuple($check) { return [$check(koine()->tuple([1])), $check([1])]; }
function write_symbol($check) { return [$check(koine()->symbol('a')), $check('a')]; }
function write_undefined($check) { return [$check(koine()->undefined), $check(null)]; }
function encode($make) { return json_encode([$make()]); }
function use_path($make) { return file_exists($make()); }
function read_rows($make) { return [fgetcsv($file = $make("tea,3\nthé,4\n")), fgetcsv($file)]; }
function write_row($make, $text_in) {
    fputcsv($file = $make(''), ['thé', 4]);
    return $text_in($file);
}
function read_method_twice($class) {
    $one = $class->new('a');
    return [$one->greet === $one->greet, $one->greet === $class->new('a')->greet];
}
function drive($make) { return [($sums = $make())->current(), $sums->send(5), $sums->send(2), $sums->throw(new Exception('enough'))]; }
function use_ghost($make) { return $make()->em('now'); }
function use_own_members($make) { return [$make()->display(), $make()->send('hello')]; }
function subscript($make) {
    $stepped = koine()->item($numbers = $make(), koine()->slice(1, null, 2));
    koine()->set_item($numbers, koine()->slice(1, 3), [1]);
    return [$stepped, $numbers, koine()->item($numbers, -1)];
}
function use_grid($make) { return [koine()->item($make(), 1, 2), koine()->op($make(), '>', 4)]; }
function manage($make, $steps_of) {
    [$good, $bad] = [$make(), $make()];
    koine()->with($good, fn ($cursor) => $good->note($cursor));
    try { koine()->with($bad, fn () => throw new LogicException('no')); } catch (LogicException) { return [$steps_of($good), $steps_of($bad)]; }
}
function subclass($base, $is_base) {
    // A class needs a name here, and a name is given once.
    static $aliases = 0;
    class_alias($base, $name = 'Base' . ++$aliases);
    $loud = eval("return new class ('Ada') extends $name { function title() { return strtoupper(parent::title()); } };");
    return [$loud->greet(), is_object($loud), $loud instanceof $base, $is_base($loud)];
}
function catch_by_class($fail, $own, $other) {
    try { $fail(7); } catch (Koine\ForeignError $error) { return [$error instanceof $own, $error instanceof $other, true, $error->status]; }
}
