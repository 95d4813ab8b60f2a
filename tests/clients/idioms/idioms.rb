# frozen_string_literal: true

require "koine_client"
require "minitest/autorun"
require "pathname"

class Idioms < Minitest::Test
  def setup = @koine = KoineClient.connect(timeout: 0)
  def teardown = @koine.close
  def echo(value) = @koine.evaluate(:ruby, "value", bindings: { value: })

  def test_rubys_own_values
    sent = [:a, { b: 1 }, Set[2], "é".encode("ISO-8859-1"), "é".encode("UTF-16LE"), { [1] => 2 }]
    assert_equal ["a", { "b" => 1 }, [2], "é", "é", { [1] => 2 }], echo(sent)
    assert_instance_of Float, echo(2.0)
    assert_equal Time.at(1, 999_999_999, :nsec), echo(Time.at(1, 999_999_999, :nsec, in: "+02:00"))
    ["\xFF", { :a => 1, "a" => 2 }, 1r].each { |value| assert_raises(KoineClient::NotConvertible) { echo(value) } }
  end

  def test_a_proxy_passes_through_rubys_own_methods
    range = @koine.evaluate(:python, "range(3)")
    assert_output("range(0, 3)\n#<proxy of python range>\n") { puts(range) || pp(range) }
    assert_equal [1, 1, [0, 1, 2]], [[range].flatten.size, { range => 1 }[range], [*range]]
    assert_kind_of KoineClient::Proxy, range
  end

  def test_a_name_calls_and_a_subscript_reads
    thing = @koine.evaluate(:js, "({ n: 1, next() { return ++this.n } })")
    function = thing[:next]
    assert_equal [1, 2, 3, nil], [thing.n, thing.next, function.call, thing[:absent]]
    assert_raises(KoineClient::NotFound) { thing.absent }
    @koine.release(thing)
    assert_raises(KoineClient::NotFound) { thing[:n] }
  end

  def test_a_function_is_a_block
    assert_equal [1, 2], [[0], [0, 0]].map(&@koine.evaluate(:python, "len"))
  end

  def test_a_timeout_block_cancels_the_request
    assert_raises(Timeout::Error) { Timeout.timeout(0.1) { @koine.evaluate(:python, "while True: pass") } }
    assert_equal 1, @koine.evaluate(:python, "1")
  end

  def test_threads_share_a_client
    twice = @koine.evaluate(:js, "(n) => 2 * n")
    threads = Array.new(8) { |thread| Thread.new { Array.new(50) { twice.call((50 * thread) + _1) } } }
    assert_equal (0...800).step(2).to_a, threads.flat_map(&:value)
  end

  def test_an_output_handler_that_uses_the_client_fails_and_does_not_hang
    assert_raises(ThreadError) { @koine.options(on_output: proc { @koine.ping }).evaluate(:ruby, "puts 1") }
  end

  def test_a_forked_child_is_refused_and_harms_nothing
    child = fork do
      @koine.ping
    rescue KoineClient::ConnectionFailed
      @koine.close
      exit!(7)
    end
    assert_equal [7, "pong"], [Process.wait2(child).last.exitstatus, @koine.ping]
  end

  def test_a_client_left_open_serves_exit_hooks_and_then_lets_go
    program = <<~RUBY
      at_exit { print $kept.call("abc") }
      require "koine_client"
      $kept = KoineClient.connect(workspace: "left open").evaluate(:python, "len")
    RUBY
    assert_equal "3", IO.popen([RbConfig.ruby, "-w", "-I", $LOAD_PATH.first, "-e", program], err: %i[child out], &:read)
    Timeout.timeout(60) { sleep 0.02 until @koine.request("workspace.list").map { _1["handles"] } == [0] }
  end

  def test_a_workspace_lasts_for_its_block_and_finishes_as_ruby_does
    printed = +""
    status = @koine.open_workspace(cwd: Pathname("/"), env: { STAGE: "test" }) do |job|
      assert_equal [job.pid, "/", "test"], job.evaluate(:ruby, "[$$, Dir.pwd, ENV['STAGE']]")
      job.evaluate(:ruby, "at_exit { puts 'bye'; exit 3 }; nil")
      job.options(on_output: ->(text, _) { printed << text }, result: :repr).finish
    end
    assert_equal [3, "bye\n"], [status, printed]
    assert_raises(KoineClient::WorkspaceEnded) { @koine.open_workspace { _1 }.evaluate(:ruby, "1") }
  end

  def test_a_workspace_says_how_it_ended
    error = assert_raises(KoineClient::WorkspaceEnded) do
      @koine.open_workspace("lab") { _1.evaluate(:ruby, "Process.kill(:KILL, $$); sleep") }
    end
    assert_equal ["signal", 9, nil], [error.reason, error.signal, error.status]
    refute_includes @koine.request("workspace.list").map { _1["name"] }, "lab"
  end

  def test_a_block_closes_its_client
    client = KoineClient.connect { _1 }
    assert_raises(KoineClient::ConnectionFailed) { client.ping }
  end
end
