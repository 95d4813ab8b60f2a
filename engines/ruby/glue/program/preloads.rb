# frozen_string_literal: true

module Koine
  class Program
    # Declines a program that, in a fresh Ruby, could get another copy of a library than the template has loaded.
    module Preloads
      GEMFILES = { 'gems.rb' => 'gems.locked', 'Gemfile' => 'Gemfile.lock' }.freeze
      ENDINGS = /\.(?:rb|so)\z/
      LOCKED_GEM = /^ {4}(\S+) \(([^-)]+)/

      class << self
        # Before the template loads any library of the user's.
        def note_own
          @own_features = $LOADED_FEATURES.to_set
          @own_gems = Gem.loaded_specs.keys
        end

        # Once it has loaded them all.
        def note_loaded
          @features = features_by_first_name($LOADED_FEATURES)
          @users_features = features_by_first_name($LOADED_FEATURES.reject { @own_features.include?(it) })
        end

        def check(folders, directory)
          raise Declined, 'the template has loaded Bundler, which keeps its environment' if defined?(::Bundler)

          folders.each { check_folder(it, @features) }
          # Programs put this one on the load path themselves.
          check_folder(File.join(directory, 'lib'), @users_features)
          check_installed_gems if Gems.moved?
          gemfile = gemfile_for(directory) and check_bundle(gemfile)
        end

        private

        # Pairs of the name by which each is required and its path.
        def features_by_first_name(paths)
          roots = $LOAD_PATH.map { File.join(File.expand_path(it), '').b }
          pairs = paths.map(&:b).flat_map do |path|
            roots.select { path.start_with?(it) }.map { [path.delete_prefix(it).sub(ENDINGS, ''), path] }
          end
          pairs.group_by { |name, _| name[%r{[^/]*}] }
        end

        def check_folder(folder, features)
          return unless File.directory?(folder) && File.readable?(folder)

          Dir.children(folder).flat_map { features.fetch(it.b.sub(ENDINGS, ''), []) }.each do |name, path|
            other = %w[.rb .so].map { File.join(folder.b, name + it) }.find { File.file?(it) }
            next if other.nil? || File.identical?(File.dirname(other), File.dirname(path))

            raise Declined, "#{other} is another copy of #{name}, which the template has loaded"
          end
        end

        def check_installed_gems
          Gem.loaded_specs.each_value do |loaded|
            found = Gem::Specification.stubs_for(loaded.name).max_by(&:version)
            next if found&.full_gem_path == loaded.full_gem_path

            raise Declined, "the job's gem folders would not give #{loaded.full_name}, which the template has loaded"
          end
        end

        def gemfile_for(directory)
          given = ENV.fetch('BUNDLE_GEMFILE', '')
          return File.expand_path(given.b, directory) unless given.empty?

          found = GEMFILES.keys.map { File.join(directory, it) }.find { File.file?(it) }
          found || (gemfile_for(File.dirname(directory)) unless directory == '/')
        end

        def check_bundle(gemfile)
          locked = locked_versions(gemfile)
          Gem.loaded_specs.each_value do |spec|
            next if spec.default_gem? && (locked ? !locked.key?(spec.name) : @own_gems.include?(spec.name))
            next if locked&.[](spec.name) == spec.version.to_s && (spec.default_gem? || !has_own_folder?(gemfile, spec))

            raise Declined, "#{gemfile} might not choose #{spec.full_name}, which the template has loaded"
          end
        end

        # By name. A gem from a folder or a repository has nil. Without a lockfile there is no answer.
        def locked_versions(gemfile)
          folder, name = File.split(gemfile)
          lockfile = ENV.fetch('BUNDLE_LOCKFILE') { File.join(folder, GEMFILES.fetch(name, "#{name}.lock")) }
          return unless File.file?(lockfile) && File.readable?(lockfile)

          File.binread(lockfile).split(/^(?=\S)/).each_with_object({}) do |section, versions|
            section.scan(LOCKED_GEM) { |gem, version| versions[gem] = (version if section.start_with?('GEM')) }
          end
        end

        # Whether Bundler is told to install gems in a folder other than the one that `spec` came from.
        def has_own_folder?(gemfile, spec)
          root = File.dirname(gemfile)
          path = bundle_setting('BUNDLE_PATH', root) || (bundle_setting('BUNDLE_DEPLOYMENT', root) && 'vendor/bundle')
          return false unless path

          !File.identical?(File.expand_path("#{path}/#{Gem.ruby_engine}/#{Gem.ruby_api_version}", root), spec.base_dir)
        end

        def bundle_setting(name, root)
          folders = [File.expand_path(ENV.fetch('BUNDLE_APP_CONFIG', '.bundle'), root), "#{Gem.user_home}/.bundle"]
          local, global = folders.map do
            File.binread("#{it}/config")[/^#{name}: *"?(.*?)"?$/, 1] if File.readable?("#{it}/config")
          end
          local || ENV.fetch(name, global)
        end
      end
    end
  end
end
