# Prints its own seconds. It leans on top-level names, which a workspace keeps in its own way.
def fibonacci(number) = number < 2 ? number : fibonacci(number - 1) + fibonacci(number - 2)

start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
LIMIT = 2_000_000
composite = Array.new(LIMIT, false)
primes = 0
(2...LIMIT).each do |number|
  next if composite[number]

  primes += 1
  (number * number).step(LIMIT - 1, number) { |multiple| composite[multiple] = true }
end
raise 'wrong answer' unless fibonacci(35) == 9_227_465 && primes == 148_933

puts Process.clock_gettime(Process::CLOCK_MONOTONIC) - start
