# Prints the seconds to write the records as JSON bytes, and to read them back.
require 'json'

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

records = Array.new(100_000) { |id| { 'id' => id, 'name' => "user #{id}", 'score' => id + 0.5, 'active' => id.even? } }
start = now
text = JSON.generate(records)
written = now
JSON.parse(text)
puts written - start, now - written
