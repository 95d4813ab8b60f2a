# frozen_string_literal: true

module Koine
  # Another language's file, with the methods that Ruby's libraries expect of an IO.
  class ForeignFile < Iterator
    WHENCES = { SET: IO::SEEK_SET, CUR: IO::SEEK_CUR, END: IO::SEEK_END }.freeze
    LONGEST_CHARACTER = 4
    # The start of a UTF-8 character, at the end of some bytes.
    CUT_CHARACTER = /(?:[\xC2-\xDF]|[\xE0-\xEF][\x80-\xBF]?|[\xF0-\xF4][\x80-\xBF]{0,2})\z/n

    def read(length = nil, buffer = nil, *rest)
      return method_missing(:read, length, *[buffer, *rest].compact) if Proxy === length || String === length

      length = nil if length&.negative?
      data = __take__(length)
      data = buffer.replace(length ? data.b : data) if buffer
      data unless data.empty? && length&.positive?
    end

    def readpartial(length, buffer = nil) = read(length, buffer)&.force_encoding(Encoding::BINARY) || __ended__
    alias sysread readpartial
    def getbyte = read(1)&.getbyte(0)
    def readbyte = getbyte || __ended__
    def getc = gets(nil, 1)
    def readchar = getc || __ended__

    def ungetc(text)
      __ahead__.prepend(Integer === text ? text.chr(Encoding::UTF_8).b : text.b)
      nil
    end

    def gets(separator = "\n", limit = nil, chomp: false)
      separator, limit = "\n", separator if Integer === separator
      limit = nil if limit&.negative?
      line = separator&.empty? ? __paragraph__(limit) : __line__(separator, limit)
      return if line.empty? && limit != 0

      chomp && separator ? line.chomp(separator) : line
    end

    # At the end, an owner that has this method answers in its own way.
    def readline(*arguments, **options)
      line = gets(*arguments, **options) and return line
      arguments.all?(Integer) && __claims__(:readline) ? method_missing(:readline) : __ended__
    end

    def each_line(*arguments, **options)
      return __enumerator__(:each_line, *arguments, **options) unless block_given?
      raise ArgumentError, 'invalid limit: 0 for each_line' if arguments.include?(0)

      while (line = gets(*arguments, **options))
        yield line
      end
      self
    end
    alias each each_line

    def readlines(...) = each_line(...).to_a
    def next = gets || raise(StopIteration, 'iteration reached an end')

    # It leaves the owner's position as it was, where the file allows.
    def eof?
      return false unless __ahead__.empty?

      place = __place__
      __ahead__ << __ask__(:file_read, 1).b
      return true if __ahead__.empty?

      seek(place) if place
      false
    end
    alias eof eof?

    def write(*objects, &block)
      return method_missing(:write, *objects, &block) if (block || objects.any?(Proxy)) && __claims__(:write)

      seek(0, :CUR) if !__ahead__.empty? && __mode__['seekable']
      objects.sum { __put__(String === it ? it : it.to_s) }
    end
    alias syswrite write

    def <<(object) = write(object.to_s).then { self }

    %i[puts print printf putc].each do |name|
      define_method(name) do |*arguments|
        require 'stringio'
        text = StringIO.new(String.new(encoding: Encoding::UTF_8))
        text.public_send(name, *arguments).tap { write(text.string) }
      end
    end

    def flush = __ask__(:file_flush).then { self }
    def pos = __ask__(:file_seek, [0, IO::SEEK_CUR]) - __ahead__.bytesize
    alias tell pos
    def rewind = seek(0)

    def pos=(place)
      seek(place)
    end

    def seek(offset, whence = IO::SEEK_SET)
      whence = WHENCES.fetch(whence, whence)
      target = whence == IO::SEEK_CUR && !__ahead__.empty? ? [pos + offset, IO::SEEK_SET] : [offset, whence]
      __ask__(:file_seek, target).tap { __ahead__.clear }
    end

    def close
      __ask__(:file_write, @unwritten.slice!(0..)) if @unwritten && !@unwritten.empty?
    ensure
      super
    end

    def closed? = __mode__['closed']
    def sync = @sync || false
    attr_writer :sync
    def binmode = (@binmode = true).then { self }
    def binmode? = @binmode || __binary__
    def external_encoding = binmode? ? Encoding::BINARY : Encoding::UTF_8
    def internal_encoding = nil
    def tty? = __claims__(:isatty) && method_missing(:isatty)

    private

    def __ask__(operation, operand = nil) = __operate__(operation, operation, operand, false)
    def __mode__ = __ask__(:file_mode)
    def __binary__ = @binary.nil? ? @binary = __mode__['binary'] : @binary
    def __ended__ = raise(EOFError, 'end of file reached')
    # Bytes that the owner has given and Ruby has not: the rest of a character, or what `eof?` saw.
    def __ahead__ = @ahead ||= String.new

    def __place__
      pos if __mode__['seekable']
    rescue ForeignError
      nil # Python cannot tell it once its own loop has read lines.
    end

    # Ruby counts bytes where the owner of a text file counts characters, so this asks for no more than surely fit.
    def __fetch__(operation, bytes)
      count = bytes && (__binary__ ? bytes : [bytes / LONGEST_CHARACTER, 1].max)
      part = __ask__(operation, count)
      __ahead__ << part.b
      !part.empty?
    end

    def __give__(size) = __ahead__.slice!(0, size).force_encoding(external_encoding)

    def __take__(length)
      __fetch__(:file_read, nil) unless length
      nil while length && __ahead__.bytesize < length && __fetch__(:file_read, length - __ahead__.bytesize)
      __give__(length || __ahead__.bytesize)
    end

    def __line__(separator, limit)
      return __take__(nil) unless separator || limit

      mark = separator&.b
      from = 0
      until (found = mark && __ahead__.byteindex(mark, from)) || (limit && __ahead__.bytesize >= limit)
        from = [__ahead__.bytesize - mark.bytesize + 1, 0].max if mark
        room = limit && (limit - __ahead__.bytesize)
        break unless mark&.end_with?("\n") ? __fetch__(:file_read_line, room) : __fetch__(:file_read, mark ? 1 : room)
      end
      size = [found ? found + mark.bytesize : __ahead__.bytesize, *limit].min
      size += 1 while !binmode? && size.positive? && __ahead__.getbyte(size)&.between?(0x80, 0xBF)
      __give__(size)
    end

    def __paragraph__(limit)
      text = __line__("\n\n", limit)
      text = __line__("\n\n", limit) while text == "\n\n"
      text.delete_prefix("\n")
    end

    def __put__(text)
      is_bytes = text.encoding == Encoding::BINARY || !text.valid_encoding?
      __ask__(:file_write, __binary__ ? text.b : (is_bytes ? __whole_characters__(text.b) : text))
      flush if @sync
      text.bytesize
    end

    # A copy in chunks may cut a character in two.
    def __whole_characters__(bytes)
      bytes.prepend(@unwritten) if @unwritten
      @unwritten = (bytes.byteslice(-LONGEST_CHARACTER..) || bytes)[CUT_CHARACTER]
      @unwritten ? bytes.delete_suffix(@unwritten) : bytes
    end
  end
end
