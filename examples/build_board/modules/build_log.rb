# frozen_string_literal: true

# Reads what a build printed.
module BuildLog
  # The summary lines of minitest, unittest, node:test and CTest.
  TOTAL = /^(\d+) runs,|^Ran (\d+) tests?|^\W+ tests (\d+)|tests failed out of (\d+)/
  FAILURES = /(\d+) (?:failures|errors|tests failed)|(?:failures|errors)=(\d+)|^\W+ fail (\d+)/
  PROBLEM = /error|fail|not found/i

  def self.numbers(output, pattern) = output.scan(pattern).flatten.compact.map(&:to_i)
end

# One line about a finished build: its test counts, or else the line that best explains it.
def summarise(output, passed)
  total = BuildLog.numbers(output, BuildLog::TOTAL).sum
  return "#{total - BuildLog.numbers(output, BuildLog::FAILURES).sum}/#{total} tests" if total.positive?

  lines = output.lines.map(&:strip).reject(&:empty?)
  (lines.grep(BuildLog::PROBLEM).first unless passed) || lines.last || ''
end
