<?php

// PHP's part of the every-pair suite and the soak. Each language's kit defines the same names.
function lacks() {
    return ['big integers', 'bytes that are text', 'keys of any type', 'cycles', 'promises', 'threads',
        'removal by value', 'queue methods'];
}

// As the owner.
class Counter {
    public function __construct(public $count) {}
    public function add($step) { return $this->count += $step; }
}
class KitError extends Exception {}
function identity($value) { return $value; }
function apply($fn, $value) { return $fn($value); }
function make_list() { return koine()->ref([3, 1, 2]); }
function make_map() { return koine()->ref(['a' => 1, 'b' => 2]); }
function make_counter($start) { return new Counter($start); }
function naturals() { for ($n = 1; ; $n++) yield $n; }
function fail_with($message) { throw new KitError($message); }
function scaled($value, $by) { return $value * $by; }
function say($text) { echo $text, "\n"; }
function leave($status) { exit($status); }
function spin() { while (true); }

// As the reader.
function relay($route, $value) { return $route ? $route[0](array_slice($route, 1), $value) : $value; }
function use_list($make) {
    $list = $make();
    $list[] = 4;
    $list[0] = 9;
    [$size, $last] = [count($list), $list[3]];
    unset($list[3]);
    return [$size, $last, [...$list], in_array(1, [...$list]), $list];
}
function use_map($make) {
    $map = $make();
    $map['c'] = 3;
    unset($map['a']);
    return [array_keys([...$map]), $map->b, isset($map['a']), $map];
}
function use_instance($make) {
    $counter = $make(10);
    $counter->add(5);
    $counter->count += 1;
    return $counter->add(0);
}
function use_class($class) { return $class->new(2)->add(3); }
function first_three($make) {
    foreach ($make() as $items[]) if (count($items) === 3) return $items;
}
function catch_foreign($fail) {
    try { $fail('no luck'); } catch (Exception $error) { return [$error instanceof Koine\ForeignError, $error->language, $error->type, $error->getMessage()]; }
}
function object_comes_home($foreign_identity) { $own = new Counter(0); return $foreign_identity($own) === $own; }
function error_comes_home($foreign_apply) {
    $own = new KitError('mine');
    try { $foreign_apply(fn () => throw $own, 0); } catch (KitError $error) { return $error === $own; }
}
function proxies_are_identical($make, $foreign_identity) { $proxy = $make(0); return $foreign_identity($proxy) === $proxy; }
function await_later($foreign_later) { return koine()->wait($foreign_later(7)); }
function pass_keywords($fn) { return $fn(6, by: 7); }
function keep_trying($fn) { while (true) try { $fn(); } catch (Throwable) { /* tries again */ } }
function sink($next) { return $next(sink(...)) + 1; }

// For the soak to stop.
class Gauge {
    public $level = 0;
    public function __isset($name) { return $name === 'stuck'; }
    public function __get($name) { return $name === 'stuck' ? spin() : null; }
}
function make_gauge() { return new Gauge(); }
function make_shared_gauge() { shared()->gauge = ['level' => 0]; return shared()->gauge; }
function read_stuck($make) { return $make()->stuck; }
function observe_stuck($make) { koine()->observe($make(), 'stuck', identity(...), initial: true); }
function keep_writing($make, $observer) {
    $gauge = $make();
    koine()->observe($gauge, 'level', fn () => $observer());
    while (true) $gauge->level += 1;
}
function keep_libraries_busy($make, $fn) {
    while (true) {
        $items = array_map($fn, iterator_to_array($make()));
        usort($items, fn ($a, $b) => $fn($a) <=> $fn($b));
        preg_replace_callback('/\w/', fn ($found) => $fn($found[0]), 'a b c');
        json_encode([$make(), $make()]);
    }
}

// For the soak's concurrent edits.
function share_containers($list, $map, $queue) {
    foreach ([$list => [], $map => ['first' => 0], $queue => []] as $name => $start) shared()[$name] = koine()->ref([...$start]);
}
function copy_shared($name) { return koine()->copy(shared()[$name]); }
function add_items($name, $items) { $list = shared()[$name]; foreach ($items as $item) $list[] = $item; }
function add_keys($name, $keys) { $map = shared()[$name]; foreach ($keys as $key) $map[$key] = $key; }
function remove_keys($name, $keys) { $map = shared()[$name]; foreach ($keys as $key) unset($map[$key]); }
