# frozen_string_literal: true

require_relative "koine_client/client"

# A client for the Koine daemon.
module KoineClient
  # Connects to +address+, else to $KOINE_ADDRESS, else to the daemon's default socket.
  # With a block, gives the block's value and closes the client after it.
  def self.connect(address = nil, token: nil, tls: nil, heartbeat: 10, on_connection: nil, **options)
    raise ArgumentError, "a heartbeat is a number of seconds, or 0 for none, not #{heartbeat}" if heartbeat.negative?

    connection = Connection.new(Endpoint.new(address, token, tls), heartbeat, on_connection)
    make_proxy = ->(context, place) { Proxy.new(Client.new(context), place) }
    client = Client.new(Context.new(connection, make_proxy, **options))
    connection.link
    block_given? ? yield(client) : (kept = client)
  ensure
    connection&.close unless kept
  end

  # The place at +path+ under a proxy, a scope or a batch's member. Nothing is sent.
  def self.at(root, path) = Place.of(root).child(*Place.of(path).path)
end
