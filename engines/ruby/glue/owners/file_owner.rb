# frozen_string_literal: true

module Koine
  # The operators of a file, on an IO or its like.
  module FileOwner
    extend Reflection

    OPERATORS = %i[file_mode file_read file_read_line file_write file_seek file_flush].freeze

    class << self
      def file?(object)
        IO === object || (defined?(::StringIO) && ::StringIO === object) ||
          (defined?(::Tempfile) && ::Tempfile === object) || (defined?(::Zlib::GzipFile) && ::Zlib::GzipFile === object)
      end

      def file_mode(file, _)
        open = !file.closed?
        { readable: open && readable?(file), writable: open && writable?(file), seekable: open && seekable?(file),
          binary: open && binary?(file), closed: !open }
      end

      def file_read(file, count)
        count = nil if count&.negative?
        return (file.read(count) || '').b if binary?(file)

        count ? characters(file, nil, count) : file.read
      end

      def file_read_line(file, count)
        count = nil if count&.negative?
        return (file.gets("\n", count) || '').b if binary?(file)

        count ? characters(file, "\n", count) : file.gets("\n") || ''
      end

      def file_write(file, data)
        raise TypeError, "a file takes text or bytes, not #{type_of(data)}" unless String === data

        file.write(data.force_encoding(binary?(file) ? Encoding::BINARY : Encoding::UTF_8))
        nil
      end

      def file_seek(file, (offset, whence))
        file.seek(offset, whence) unless offset.zero? && whence == IO::SEEK_CUR
        file.pos
      end

      def file_flush(file, _)
        file.flush if answers?(file, :flush)
        nil
      end

      private

      def binary?(file)
        return true if answers?(file, :binmode?) && file.binmode?

        answers?(file, :external_encoding) && file.external_encoding == Encoding::BINARY
      end

      # Ruby tells how a file was opened only by refusing to use it.
      def possible?
        yield
        true
      rescue IOError, SystemCallError
        false
      end

      def readable?(file) = answers?(file, :read) && possible? { file.read(0) }
      def seekable?(file) = answers?(file, :seek) && possible? { file.pos }

      def writable?(file)
        return !file.closed_write? if answers?(file, :closed_write?)

        answers?(file, :write) && (!answers?(file, :wait_writable) || possible? { file.wait_writable(0) })
      end

      # `gets` counts bytes, and then completes the last character.
      def characters(file, separator, count)
        text = String.new(encoding: Encoding::UTF_8)
        while count.positive? && (part = file.gets(separator, count))
          text << part.encode(Encoding::UTF_8)
          break if separator && text.end_with?(separator)

          count -= part.size
        end
        text
      end
    end
  end
end
