# frozen_string_literal: true

require "socket"
require "tmpdir"

module KoineClient
  # Where the daemon is, and how to open a socket to it.
  class Endpoint
    FORM = %r{\A(?:unix:(?<path>.+)|(?<scheme>tcp|tls):(?://)?\[?(?<host>.+?)\]?:(?<port>\d+))\z}

    attr_reader :address, :token

    def initialize(address, token, tls)
      @address = address || variable("KOINE_ADDRESS") || default_address
      @parts = FORM.match(@address)
      if !@parts || @address.include?("?framing=") || @parts[:port].to_i > 65_535
        raise ArgumentError, "the address '#{@address}' is none of unix:PATH, tcp:HOST:PORT and tls:HOST:PORT"
      end
      raise ArgumentError, "the option tls needs a tls: address, not '#{@address}'" if tls && @parts[:scheme] != "tls"

      unless token || @parts[:path]
        token = variable("KOINE_TOKEN") or raise ArgumentError, "#{@address} needs a token: pass one, or set KOINE_TOKEN"
      end
      # A token is often a file's whole text.
      @token = token && String.new(token, encoding: Encoding::UTF_8).delete_prefix("\uFEFF").strip
      @tls = tls
    end

    def open
      return UNIXSocket.new(@parts[:path]) if @parts[:path]

      socket = Socket.tcp(@parts[:host], @parts[:port].to_i)
      socket.setsockopt(:TCP, :NODELAY, true)
      socket.setsockopt(:SOCKET, :KEEPALIVE, true)
      opened = @parts[:scheme] == "tls" ? secure(socket) : socket
    ensure
      socket&.close unless opened
    end

    private

    def variable(name) = ENV[name].then { _1 unless _1 == "" }

    def default_address
      folder = variable("XDG_RUNTIME_DIR") || File.join(Dir.tmpdir, "koine-#{Process.uid}").tap do |fallback|
        # Anyone can make a folder there, and would be handed this client's requests.
        raise Errno::EACCES, "#{fallback} belongs to another user" if File.exist?(fallback) && !File.lstat(fallback).owned?
      end
      "unix:#{File.join(folder, "koine.sock")}"
    end

    def secure(socket)
      require "openssl"
      secured = OpenSSL::SSL::SSLSocket.new(socket, @tls || OpenSSL::SSL::SSLContext.new.tap(&:set_params))
      secured.sync_close = true
      secured.hostname = @parts[:host]
      secured.connect
    end
  end
end
