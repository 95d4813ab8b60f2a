# frozen_string_literal: true

# Does what the scenarios ask with the Ruby client. support/driver.py describes the lines that it reads and writes.

require "koine_client"

HELD = {}
HEARD = Queue.new
NUMBERS = (0..).each
LOCALS = {
  "double" => proc { |x| x * 2 },
  "identity" => ->(x) { x },
  "first" => proc { |x| x },
  "raw" => proc { "\xff".b },
  "apply" => ->(function, x) { function.call(x) },
  "record" => proc { |*values| HEARD << values and nil },
  "fail" => proc { raise ArgumentError, "no good" },
  "cycle" => [].tap { _1 << _1 },
  "instance" => Object.new
}.freeze

def build(note)
  case note
  in ["int", digits] then Integer(digits)
  in ["float", text] then { "nan" => Float::NAN, "inf" => 1 / 0.0, "-inf" => -1 / 0.0 }.fetch(text) { Float(text) }
  in ["bytes", hex] then [hex].pack("H*")
  in ["time", ms] then Time.at(0, ms, :millisecond)
  in ["list", items] then items.map { build(_1) }
  in ["map", pairs] then pairs.to_h { |key, item| [build(key), build(item)] }
  in ["held", number] then HELD.fetch(number)
  in ["local", name] then LOCALS.fetch(name)
  else note
  end
end

def describe(value)
  case value
  when nil, true, false then value
  when String then value.encoding == Encoding::BINARY ? ["bytes", value.unpack1("H*")] : value
  when Integer then ["int", value.to_s]
  when Float then ["float", value.to_s]
  when Time then ["time", (value.to_r * 1000).floor]
  when Array then ["list", value.map { describe(_1) }]
  when Hash then ["map", value.map { |key, item| [describe(key), describe(item)] }]
  else ["held", NUMBERS.next.tap { HELD[_1] = value }]
  end
end

def options_of(given)
  options = given.transform_keys(&:to_sym)
  return options unless options[:tls]

  require "openssl"
  options.merge(tls: OpenSSL::SSL::SSLContext.new.tap { _1.set_params(ca_file: options[:tls]) })
end

# The verbs.
class Verbs
  def connect(address, options) = KoineClient.connect(address, **options_of(options))
  def options(client, options) = client.options(**options_of(options))
  def request(client, method, params) = client.request(method, **params.transform_keys(&:to_sym))
  def evaluate(client, language, code, bindings, filename) = client.evaluate(language, code, bindings:, filename:)
  def detach(client, name, values) = client.detach.public_send(name, *values)
  def wait_for_job(job, seconds) = job.wait(timeout: seconds)
  def at(root, path) = KoineClient.at(root, path)
  def read(proxy, key) = proxy.__send__(key)
  def write(_client, proxy, key, value) = proxy.__send__("#{key}=", value)
  def invoke(proxy, key, values, keywords) = proxy.__send__(key, *values, **keywords.transform_keys(&:to_sym))
  def invoke_with_block(proxy, key, block) = proxy.__send__(key, &block)
  def apply(proxy, values) = proxy.call(*values)
  def instantiate(proxy, key, values) = proxy.__send__(key).new(*values)
  def take(proxy, count) = proxy.each.first(count)
  def start(client, language, code) = client.start.evaluate(language, code)
  def cancel(pending) = pending.cancel
  def finish(pending) = pending.result
  def live(subscription) = subscription.live?
  def value(mirror) = mirror.value
  def heard = Array.new(HEARD.size) { HEARD.pop }
  def drop(number) = HELD.delete(number).nil?
  def collect = GC.start

  def method(client, name, values)
    listener = values.pop if %w[mirror subscribe].include?(name) && values.size == 2
    client.public_send(name, *values, &listener)
  end

  def batch(client, calls)
    client.batch do |batch|
      calls.each_with_object([]) do |(name, *given), members|
        values = given.map { _1.is_a?(Hash) && _1.key?("member") ? members[_1["member"]] : _1 }
        members << (name == "at" ? KoineClient : batch).public_send(name, *values)
      end
    end
  end
end

def perform(verb, *notes)
  { value: describe(Verbs.new.public_send(verb, *notes.map { build(_1) })) }
rescue StandardError => e
  frames = e.is_a?(KoineClient::ScriptError) ? e.frames.map(&:to_h) : []
  details = e.is_a?(KoineClient::Error) ? { code: e.code, data: e.data } : {}
  { error: { class: e.class.name.split("::").last, message: e.message, frames:, trace: e.full_message, **details } }
end

$stdout.sync = true
$stdin.each_line { puts JSON.generate(perform(*JSON.parse(_1, max_nesting: false)), max_nesting: false) }
