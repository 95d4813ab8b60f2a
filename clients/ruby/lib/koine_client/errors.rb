# frozen_string_literal: true

module KoineClient
  # +code+ and +data+ are the protocol's. An error that arose in the client has no code.
  class Error < StandardError
    attr_reader :code, :data

    def self.from(json) = ERROR_CLASSES.fetch(json["code"], Error).new(json["message"], json["code"], json["data"])

    def initialize(message = nil, code = nil, data = nil)
      super(message)
      @code = code
      @data = data || {}
    end

    # It was made on the thread that reads replies, and is raised on the one that waited.
    def raise_from(trace) = raise(tap { set_backtrace(trace) })
  end

  Frame = Data.define(:language, :file, :line, :function) do
    def to_s = "#{file}:#{line}:in '#{function}' (#{language})"
  end

  # A script raised. +frames+ is its trace through every language, innermost first.
  class ScriptError < Error
    def language = data["language"]
    def type = data["type"]
    def frames = data.fetch("stack", []).map { Frame.new(*_1.values_at("language", "file", "line", "function")) }

    # An exception's cause is the one that was under way when it was raised.
    def raise_from(local_trace)
      inner = data["cause"]
      begin
        ScriptError.new("#{inner["type"]}: #{inner["message"]}", code, inner).raise_from([]) if inner
      ensure
        super(frames.map(&:to_s) + local_trace)
      end
    end
  end

  # The deadline passed. <tt>data["stopped"]</tt> is false where the code may still be running.
  class TimedOut < Error; end
  class Cancelled < Error; end
  # The script called exit, with <tt>data["status"]</tt>.
  class Exited < Error; end
  class NotFound < Error; end
  class PastLimit < Error; end
  class NotAllowed < Error; end
  class PatchTestFailed < Error; end
  class NotConvertible < Error; end
  class InvalidRequest < Error; end

  # The daemon could not store a write. The message says whether it may have happened, and where it can, so does +data+.
  class StoreUnavailable < Error
    def may_have_happened = data["may_have_happened"]
  end

  # An isolated workspace's process is gone. +signal+ or +status+ says how it went, where that is known.
  class WorkspaceEnded < Error
    def reason = data["reason"]
    def signal = data["signal"]
    def status = data["status"]
  end

  # The request was not sent, so it is safe to try again.
  class ConnectionFailed < Error; end
  # The connection ended after the request was sent. It may have run, and it is not sent again.
  class ConnectionLost < Error; end

  ERROR_CLASSES = {
    -32_000 => ScriptError, -32_001 => TimedOut, -32_002 => Cancelled, -32_003 => Exited, -32_004 => NotFound,
    -32_005 => PastLimit, -32_006 => NotAllowed, -32_007 => PatchTestFailed, -32_008 => NotConvertible,
    -32_009 => WorkspaceEnded, -32_010 => StoreUnavailable,
    -32_600 => InvalidRequest, -32_601 => InvalidRequest, -32_602 => InvalidRequest
  }.freeze
  private_constant :ERROR_CLASSES
end
