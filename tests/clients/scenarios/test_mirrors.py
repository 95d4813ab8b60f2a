import random

from support.daemon import Daemon
from support.driver import Local
from support.scenario import Scenario

KEYS = ["a", "b/c", "~0", "", "__proto__", "-"]


def random_edit(dice, value, pointer=""):
    """A patch step that is valid for `value`, a list or a map."""
    keys = list(value) if isinstance(value, dict) else list(range(len(value)))
    key = dice.choice([*keys, dice.choice(KEYS) if isinstance(value, dict) else len(value)])
    path = f"{pointer}/{str(key).replace('~', '~0').replace('/', '~1')}"
    if key in keys and isinstance(value[key], dict | list) and dice.random() < 0.8:
        return random_edit(dice, value[key], path)
    new = dice.choice([[], {}, [1, 2], 2**60, b"\xff", "text", None])
    return {"op": dice.choice(["add", "replace", "remove"]) if key in keys else "add", "path": path, "value": new}


class Mirrors(Scenario):
    def shows(self, mirror, expected):
        self.settles(lambda: self.driver.value(mirror), expected)

    def cut_until_noticed(self, subscription):
        self.relay.cut()
        self.settles(lambda: self.driver.live(subscription), False)

    def test_a_mirror_follows_from_nothing_to_nothing(self):
        mirror = self.client.mirror(self.name)
        self.assertIsNone(self.driver.value(mirror))
        self.client.set(f"{self.name}.items", [1])
        # A client's own write is in its mirror by the time that the write returns.
        self.assertEqual(self.driver.value(mirror), {"items": [1]})
        self.other.evaluate("ruby", f"shared[{self.name!r}]['items'] << 2")
        self.shows(mirror, {"items": [1, 2]})
        self.other.delete(self.name)
        self.shows(mirror, None)

    def test_each_change_is_heard_with_a_snapshot_that_later_ones_leave_alone(self):
        self.client.set(self.name, {"items": []})
        self.client.mirror(self.name, Local("record"))
        for number in range(3):
            self.client.patch(self.name, [{"op": "add", "path": "/items/-", "value": number}])
        calls = self.hear(3)
        self.assertEqual([value["items"] for value, _ in calls], [[0], [0, 1], [0, 1, 2]])
        self.assertEqual([patch[0]["value"] for _, patch in calls], [0, 1, 2])

    def test_quick_changes_of_a_large_map_are_each_heard_and_leave_snapshots_alone(self):
        start = {"rows": {f"r{n}": None for n in range(1100)}, "log": []}
        self.client.set(self.name, start)
        mirror = self.client.mirror(self.name, Local("record"))
        self.other.evaluate("python", f"for n in range(40): shared[{self.name!r}].rows[f'new{{n}}'] = n")
        calls = self.hear(40)
        self.assertEqual([patch[0]["value"] for _, patch in calls], list(range(40)))
        added = [len(value["rows"]) - 1100 for value, _ in calls]
        self.assertEqual((added[0], added), (1, sorted(added)))
        self.assertTrue(all(count > n for n, count in enumerate(added)), added)
        self.assertEqual(self.driver.value(mirror), self.other.get(self.name))

    def test_random_edits_with_no_look_in_between(self):
        dice = random.Random(12)
        self.client.set(self.name, value := {})
        mirror = self.client.mirror(self.name)
        for _ in range(150):
            self.client.patch(self.name, [random_edit(dice, value)])
            value = self.client.get(self.name)
        self.assertEqual(self.driver.value(mirror), value)

    def test_random_edits(self):
        dice = random.Random(11)
        self.client.set(self.name, value := {})
        mirror = self.client.mirror(self.name)
        for _ in range(150):
            self.client.patch(self.name, [random_edit(dice, value)])
            value = self.client.get(self.name)
            self.assertEqual(self.driver.value(mirror), value)

    def test_a_map_with_keys_that_are_no_strings(self):
        self.client.set(self.name, {"m": {1: [1]}})
        mirror = self.client.mirror(self.name)
        self.client.evaluate("python", f"shared[{self.name!r}]['m'][1].append(2)")
        self.shows(mirror, {"m": {1: [1, 2]}})

    def test_a_mirror_resumes_with_just_what_it_missed(self):
        self.other.set(self.name, {"items": [1]})
        mirror = self.client.mirror(self.name, Local("record"))
        for items in ([1, 2], [1, 2, 3]):
            self.cut_until_noticed(mirror)
            self.other.patch(self.name, [{"op": "add", "path": "/items/-", "value": items[-1]}])
            self.assertEqual(self.driver.value(mirror), {"items": items[:-1]})
            self.relay.mend()
            [(value, [step])] = self.hear(1)
            self.assertEqual((value, step["op"], step["value"]), ({"items": items}, "add", items[-1]))
        self.assertTrue(self.driver.live(mirror))

    def test_a_mirror_notices_a_network_that_fails_in_silence(self):
        mirror = self.connect(self.address, heartbeat=0.5).mirror(self.name)
        self.relay.stall()
        self.settles(lambda: self.driver.live(mirror), False)
        self.other.set(self.name, 1)
        self.relay.mend()
        self.shows(mirror, 1)

    def test_a_mirror_starts_again_after_the_daemon_does(self):
        daemon = Daemon("--engines=python")
        self.addCleanup(daemon.close)
        client = self.connect(self.address_of(daemon))
        client.set("state", {"old": 1})
        mirror = client.mirror("state")
        daemon.kill()
        self.settles(lambda: self.driver.live(mirror), False)
        daemon.start()
        self.connect(self.address_of(daemon)).set("state", {"new": 2})
        self.shows(mirror, {"new": 2})

    def test_proxies_in_a_mirror_work_after_a_reconnect(self):
        self.other.evaluate("python", f"shared[{self.name!r}] = {{'f': lambda: 5}}")
        mirror = self.client.mirror(self.name, Local("record"))
        self.cut_until_noticed(mirror)
        self.relay.mend()
        self.hear(1)
        self.assertEqual(self.driver.apply(self.driver.value(mirror)["f"], []), 5)

    def test_a_mirror_of_an_object_that_died_with_the_connection_says_so(self):
        thing = self.client.evaluate("python", "class Thing: n = 0\nthing = Thing()\nthing")
        mirror = self.client.mirror(self.driver.at(thing, "n"))
        self.client.evaluate("python", "thing.n = 1")
        self.shows(mirror, 1)
        self.cut_until_noticed(mirror)
        self.relay.mend()
        with self.raises("NotFound"):
            self.shows(mirror, "never")

    def test_a_closed_mirror_stays_as_it_was(self):
        self.client.set(self.name, 1)
        mirror = self.client.mirror(self.name)
        self.driver.method(mirror, "close", [])
        self.client.set(self.name, 2)
        self.assertEqual([self.driver.value(mirror), self.driver.live(mirror)], [1, False])

    def test_events_are_heard_again_after_a_reconnect(self):
        subscription = self.client.subscribe(self.name, Local("record"))
        self.other.emit(f"{self.name}.done", {"at": 2**60})
        self.assertEqual(self.hear(1), [[{"at": 2**60}, f"{self.name}.done"]])
        self.cut_until_noticed(subscription)
        self.relay.mend()
        self.settles(lambda: self.driver.live(subscription), True)
        self.other.emit(self.name)
        self.assertEqual(self.hear(1), [[None, self.name]])

    def test_a_listener_that_raises_stops_nothing(self):
        self.client.subscribe(self.name, Local("fail"))
        self.client.subscribe(self.name, Local("record"))
        for number in range(2):
            self.client.emit(self.name, number)
        self.assertEqual([payload for payload, _ in self.hear(2)], [0, 1])
