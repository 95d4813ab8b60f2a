# frozen_string_literal: true

module KoineClient
  # A client's whole files, in parts that fit a message. A relative path starts at the workspace's folder.
  module Files
    PART_BYTES = 1 << 20

    # A whole file, as a binary String.
    def read_file(path) = read_parts(path).inject("".b, :<<)

    # Yields a file a part at a time.
    def read_parts(path)
      return enum_for(:read_parts, path) unless block_given?

      offset = 0
      until (part = request("file.read", path: File.path(path), offset:, length: PART_BYTES)).empty?
        offset += part.bytesize
        yield part
      end
    end

    # Makes or replaces a file, with its folders, from a String's bytes, a Pathname, an IO, or an Enumerable of Strings.
    def write_file(path, data)
      path = File.path(path)
      # Several parts go to a draft, which takes the file's place once it is whole.
      draft = "#{path[%r{.*/}m]}.koine-#{Random.urandom(8).unpack1('Q')}"
      held = "".b
      size = 0
      each_part(data) do |part|
        size += held.bytesize
        write_part(draft, held, size) unless held.empty?
        held = part
      end
      return request("file.write", path:, data: held) if size.zero?

      write_part(draft, held, size + held.bytesize)
      request("file.move", path: draft, to: path, as_write: true).tap { size = 0 }
    ensure
      discard_draft(draft) if size&.positive?
    end

    private

    def write_part(path, data, ending) = request("file.write", path:, data:, offset: ending - data.bytesize, mode: 0o600)

    def discard_draft(path)
      request("file.remove", path:)
    rescue Error
      nil # The failure that led here is the one to report.
    end

    def each_part(data, &block)
      if data.is_a?(String)
        0.step(data.bytesize - 1, PART_BYTES) { yield data.byteslice(_1, PART_BYTES).b }
      elsif data.respond_to?(:to_path) && !data.respond_to?(:eof?)
        File.open(data, "rb") { each_part(_1, &block) }
      elsif data.respond_to?(:read)
        while (part = data.read(PART_BYTES)) do yield part.b end
      elsif data.respond_to?(:each)
        data.each { each_part(_1, &block) }
      else
        raise TypeError, "a file is written from a String, a Pathname, an IO or an Enumerable, not from #{data.class}"
      end
    end
  end
end
