# frozen_string_literal: true

module Koine
  # A program is run by `eval`, which does not know the real path of a file that was named through a link.
  module Links
    REAL_PATHS = {}

    module Functions
      def __dir__ = Links.folder_of(caller_locations(1, 1).first)

      def require_relative(path)
        folder = Links.folder_of(caller_locations(1, 1).first) or raise LoadError, 'cannot infer basepath'
        Kernel.require(File.absolute_path(path, folder))
      end
    end

    class << self
      # Ruby's own methods stay until a program needs these.
      def note(file)
        real = File.file?(file) ? File.realpath(file) : file
        return REAL_PATHS.delete(file) if real == file

        @installed ||= Unseen.before_kernel(Functions)
        REAL_PATHS[file] = real
      end

      def folder_of(location)
        path = location.absolute_path || REAL_PATHS.fetch(location.path, location.path)
        File.dirname(path) unless path.start_with?('(eval at ')
      end
    end
  end
end
