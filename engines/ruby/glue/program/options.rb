# frozen_string_literal: true

module Koine
  class Program
    # The result could differ from the stock interpreter's. The message says why.
    class Declined < StandardError; end

    # The `ruby` command's flags, from one place: the command line, RUBYOPT or a script's first line.
    class Options
      LEVELS = { '0' => [nil, { deprecated: false, experimental: false }], '1' => [false, { deprecated: false }],
                 '2' => [true, { deprecated: true, experimental: true }] }.freeze
      FROZEN_LITERALS = /\A--(enable|disable)[-=]frozen[-_]string[-_]literal\z/

      attr_reader :lines, :folders, :libraries, :categories, :directory, :rest
      # A Hash of those that were given: :verbose, :external, :internal, :frozen_literals and :rubyopt.
      attr_reader :settings

      def initialize(words)
        @rest = words.dup
        @lines = []
        @folders = []
        @libraries = []
        @categories = {}
        @settings = {}
        read_word(@rest.shift) while @rest.first&.match?(/\A-./m) && !@ended
      end

      private

      def read_word(word)
        case word
        when '--' then @ended = true
        when '--jit', '--yjit', /\A--enable[-=]y?jit\z/ then nil # It is on already.
        when /\A--disable[-=]rubyopt\z/ then @settings[:rubyopt] = false
        when FROZEN_LITERALS then @settings[:frozen_literals] = $1 == 'enable'
        when /\A--encoding(?:=(.+))?\z/ then read_encodings(value(word, $1))
        when /\A--(external|internal)-encoding(?:=(.+))?\z/ then set_encoding($1.to_sym, value(word, $2))
        when /\A--/ then decline(word)
        else read_letters(word[1..])
        end
      end

      def read_letters(letters)
        case letters
        when '' then nil
        when /\Ae/ then @lines << value('-e', $')
        when /\Ar/ then @libraries << value('-r', $')
        when /\AI/ then read_folders(value('-I', $'))
        when /\AC/ then @directory = absolute(value('-C', $'))
        when /\AE/ then read_encodings(value('-E', $'))
        when /\AW:(no-)?(.*)/m then set_category($2, $1.nil?)
        when /\A(?:w|W([0-2])?)/ then read_letters($'.tap { set_level($1 || '2') })
        when /\AU/ then read_letters($'.tap { set_encoding(:internal, 'UTF-8') })
        else decline("-#{letters[0]}")
        end
      end

      def value(flag, attached)
        return attached unless attached.nil? || attached.empty?

        @rest.shift or raise Declined, "the flag #{flag} lacks its value"
      end

      def absolute(path) = File.expand_path(path, @directory || Dir.pwd.b).b

      def read_folders(list)
        @folders.concat(list.split(':').reject(&:empty?).map { it.start_with?('./') ? it : absolute(it) })
      end

      def set_level(level)
        @settings[:verbose], categories = LEVELS[level]
        @categories.update(categories)
      end

      def set_category(name, wanted)
        raise Declined, "there is no category of warnings '#{name}'" unless Warning.categories.include?(name.to_sym)

        @categories[name.to_sym] = wanted
      end

      def read_encodings(names)
        %i[external internal].zip(names.split(':', 2)) { |role, name| set_encoding(role, name) unless name.to_s.empty? }
      end

      def set_encoding(role, name)
        encoding = Encoding.find(name)
        raise Declined, "the #{role} encoding is given twice" if @settings.fetch(role, encoding) != encoding
        raise Declined, "the encoding #{name} cannot be a default" unless encoding&.ascii_compatible?

        @settings[role] = encoding
      rescue ArgumentError => e
        raise Declined, e.message
      end

      def decline(flag) = raise(Declined, "a running Ruby cannot honour the flag #{flag}")
    end
  end
end
