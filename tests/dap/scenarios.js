// Runs the scenario that the argument names against `warpglass dap`.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { Editor, lineOf, PROGRAM, SOURCE } = require('./editor');

// The sum of 2 * i for 128 threads.
const SUM = 127 * 128;

const scenarios = {
  async breakpoints(editor) {
    const line = lineOf('// the store');
    await editor.stopAfter(() => editor.hitBreakpoint({ program: PROGRAM }, { path: SOURCE, line }));
    assert.deepEqual(editor.frames.map((frame) => frame.name), ['fill', 'sum_of_fill', 'main']);
    assert.equal(editor.frames[1].line, lineOf('// the launch'));

    const wanted = [{ line: 9999 }, { line, condition: 'i ==' }, { line: line + 1, condition: 'i == 100' }];
    const { breakpoints } = await editor.breakAt(...wanted);
    assert.deepEqual(breakpoints.map((each) => each.verified), [false, false, true]);
    const stop = await editor.move('continue', 'breakpoint', '// the end of fill');
    assert.deepEqual(stop.hitBreakpointIds, [breakpoints[2].id]);
    assert.equal(await editor.valueOf('blockIdx.x * 1000 + threadIdx.x'), '1036');

    assert.equal(await editor.exitAfter(() => editor.tell('continue')), 0);
    assert.equal(editor.printed.stdout, `sum ${SUM}\n`);
  },

  async hit_counts_and_log_points(editor) {
    const counted = { line: lineOf('// the store'), condition: 'threadIdx.x == 1', hitCondition: '2' };
    const logged = { line: lineOf('// after the call'), condition: 'i == 8', logMessage: '{i} gives {value}' };
    await editor.stopAfter(() => editor.begin({}, () => editor.breakAt(counted, logged)));
    assert.equal(await editor.valueOf('i'), '65');
    assert.match(editor.printed.console, /^8 gives 16$/m);
  },

  async functions_and_instructions(editor) {
    const condition = 'value == 70';
    const configure = () => editor.ask('setFunctionBreakpoints', { breakpoints: [{ name: 'twice', condition }] });
    const stop = await editor.stopAfter(() => editor.begin({}, configure));
    assert.deepEqual([stop.reason, editor.frames[0].line], ['function breakpoint', lineOf('// in twice')]);
    assert.equal(await editor.valueOf('i', editor.frames[1]), '70');

    const memoryReference = editor.frames[0].instructionPointerReference;
    const around = { memoryReference, instructionOffset: -100, instructionCount: 200 };
    const { instructions } = await editor.ask('disassemble', around);
    assert.equal(instructions.length, 200);
    assert.deepEqual([instructions[100].address, instructions[100].line], [memoryReference, lineOf('// in twice')]);
    const { address } = instructions.slice(100).find((each) => each.instruction.startsWith('ret'));

    await editor.stopAfter(() => editor.tell('next', { granularity: 'instruction' }));
    assert.equal(editor.frames[0].instructionPointerReference, instructions[101].address);
    await editor.ask('setInstructionBreakpoints', { breakpoints: [{ instructionReference: address, condition }] });
    const { reason } = await editor.stopAfter(() => editor.tell('continue'));
    assert.deepEqual([reason, editor.frames[0].instructionPointerReference], ['instruction breakpoint', address]);
  },

  async waves(editor, gpu) {
    const breakpoint = { line: lineOf('// after the call'), condition: 'i == 70' };
    await editor.stopAfter(() => editor.begin({ options: ['--gpu', gpu] }, () => editor.breakAt(breakpoint)));
    const { threads } = await editor.ask('threads');
    assert.equal(threads.find((thread) => thread.id === editor.threadId).name, 'fill block (1,0,0) wave 0 lane 6, thread (6,0,0)');

    const scope = await editor.scope('Locals');
    const locals = await editor.open(scope);
    assert.deepEqual([locals.offset.value, locals.value.value, locals.around.value], ['0', '140', '{69, 70, 71}']);
    assert.equal((await editor.open(locals.pair)).half.value, '35');
    const registers = await editor.open(await editor.scope('Registers'));
    assert.equal(registers.v0.indexedVariables, gpu === 'gfx1100' ? 32 : 64);
    assert.equal(await editor.valueOf(registers.exec.evaluateName), registers.exec.value);

    await editor.move('next', 'step', '// the store');
    await editor.move('stepBack', 'breakpoint', '// after the call');
    const { variablesReference } = await editor.scope('Locals');
    await editor.ask('setVariable', { variablesReference, name: 'value', value: '1140' });
    assert.equal(await editor.exitAfter(() => editor.tell('continue')), 0);
    assert.equal(editor.printed.stdout, `sum ${SUM + 1000}\n`);
  },

  async stepping(editor) {
    await editor.launchTo('// the call', 'i == 5');
    await editor.move('stepIn', 'step', '// in twice');
    await editor.stopAfter(() => editor.tell('stepOut'));
    assert.equal(editor.frames[0].name, 'fill');
    await editor.move('next', 'step', '// after the call');
    await editor.move('next', 'step', '// the store');
    await editor.move('stepBack', 'step', '// after the call');
    await editor.move('reverseContinue', 'breakpoint', '// the call');
    assert.equal(await editor.valueOf('i'), '5');
  },

  async warps_and_lanes(editor) {
    await editor.launchTo('// the store');
    await editor.stopAfter(() => editor.evaluate('cuda thread 37,0,0', 'repl'));
    const { threads } = await editor.ask('threads');
    assert.equal(threads.length, 2);
    assert.match(threads.find((thread) => thread.id === editor.threadId).name, /block \(0,0,0\).*thread \(37,0,0\)/);

    const [frame] = (await editor.ask('stackTrace', { threadId: threads[0].id })).stackFrames;
    assert.equal(await editor.valueOf('i', frame), '0');
    assert.equal(await editor.valueOf('i'), '37');

    const { variablesReference } = await editor.scope('Thread');
    await editor.ask('setVariable', { variablesReference, name: 'lane', value: '9' });
    assert.equal(await editor.valueOf('i'), '41');
    await editor.evaluate('cuda lane 2', 'repl');
    assert.equal(await editor.valueOf('i'), '34');
    await editor.stopAfter(() => editor.evaluate('cuda block 1,0,0 thread 3,0,0', 'repl'));
    assert.equal(await editor.valueOf('i'), '67');
  },

  async variables_and_memory(editor) {
    await editor.launchTo('// the store', 'i == 3');
    const scope = await editor.scope('Locals');
    const { around, offset, out, pair, value } = await editor.open(scope);
    assert.deepEqual([offset.value, value.value, value.type], ['0', '6', 'int']);
    assert.equal((await editor.open(pair)).half.value, '1.5');
    assert.equal(around.indexedVariables, 3);
    const page = await editor.open(around, { start: 1, count: 2 });
    assert.deepEqual(Object.values(page).map((each) => each.value), ['3', '4']);
    assert.ok('%r1' in (await editor.open(await editor.scope('Registers'))));

    const { data } = await editor.ask('readMemory', { memoryReference: around.memoryReference, offset: 4, count: 8 });
    assert.deepEqual([...Buffer.from(data, 'base64')], [3, 0, 0, 0, 4, 0, 0, 0]);
    const end = await editor.ask('readMemory', { memoryReference: out.memoryReference, offset: 500, count: 20 });
    assert.deepEqual([Buffer.from(end.data, 'base64').length, end.unreadableBytes], [12, 8]);
    await editor.ask('writeMemory', { memoryReference: around.memoryReference, data: btoa('M') });
    assert.equal((await editor.open(around))['[0]'].value, '77');

    const { variablesReference } = scope;
    const set = await editor.ask('setVariable', { variablesReference, name: 'value', value: 'value + 1000' });
    assert.equal(set.value, '1006');
    assert.equal((await editor.evaluate('print/x i + 13', 'repl')).result, '$1 = 0x10');
    assert.equal((await editor.evaluate('i', 'repl')).result, '3');
    await assert.rejects(editor.evaluate('nothing'), /No symbol "nothing"/);
    await assert.rejects(editor.evaluate('value = 0', 'hover'));
    const { targets } = await editor.ask('completions', { text: 'reverse-c', column: 10 });
    assert.deepEqual(targets.map((each) => each.label), ['reverse-continue']);

    await editor.exitAfter(() => editor.tell('continue'));
    assert.equal(editor.printed.stdout, `sum ${SUM + 1000}\n`);
  },

  async data_breakpoints(editor) {
    await editor.stopAfter(() => editor.begin({ stopOnEntry: true }));
    const { dataId } = await editor.ask('dataBreakpointInfo', { name: 'out[99]', frameId: editor.frames[0].id });
    const { breakpoints } = await editor.ask('setDataBreakpoints', { breakpoints: [{ dataId, accessType: 'write' }] });
    const stop = await editor.stopAfter(() => editor.tell('continue'));
    assert.deepEqual([stop.reason, stop.hitBreakpointIds], ['data breakpoint', [breakpoints[0].id]]);
    assert.equal(await editor.valueOf('i'), '99');
    assert.match(editor.printed.console, /New value = 198/);
  },

  async exceptions(editor) {
    const stop = await editor.stopAfter(() => editor.begin({ args: ['overrun'] }));
    assert.deepEqual([stop.reason, editor.frames[0].line], ['exception', lineOf('// FAULT overrun')]);
    assert.equal((await editor.tell('exceptionInfo')).exceptionId, 'out-of-bounds');

    await editor.ask('setExceptionBreakpoints', { filters: ['launch', 'api-failure'] });
    await editor.stopAfter(() => editor.ask('restart', {}));
    assert.equal((await editor.tell('exceptionInfo')).exceptionId, 'api-error');
    assert.equal(editor.frames[0].line, lineOf('cudaSetDevice'));
    assert.equal((await editor.stopAfter(() => editor.tell('continue'))).reason, 'entry');
    await editor.move('continue', 'exception', '// FAULT overrun');
  },

  async pausing(editor) {
    await Promise.all([editor.assertOutput('stdout', 'spinning'), editor.begin({ args: ['spin'] })]);
    const [{ id }] = (await editor.ask('threads')).threads;
    const stop = await editor.stopAfter(() => editor.ask('pause', { threadId: id }));
    assert.deepEqual([stop.reason, editor.frames[0].line], ['pause', lineOf('// the loop')]);

    await editor.tell('continue');
    await assert.rejects(editor.evaluate('flags'), /running/);
    const breakpoints = [{ instructionReference: editor.frames[0].instructionPointerReference }];
    const next = await editor.stopAfter(() => editor.ask('setInstructionBreakpoints', { breakpoints }));
    assert.equal(next.reason, 'instruction breakpoint');

    const process = editor.printed.stdout.match(/\d+/)[0];
    await editor.disconnectRequest();
    assert.ok(!fs.existsSync(`/proc/${process}`));
    editor.isDisconnected = true;
  },

  async launching(editor) {
    await editor.initializeRequest();
    await assert.rejects(editor.launchRequest({ program: '/no/such/program' }), /was not found/);
    await assert.rejects(editor.launchRequest({ program: PROGRAM, options: ['--nonsense'] }), /--nonsense/);
    await assert.rejects(editor.launchRequest({}), /program/);
    await assert.rejects(editor.ask('nonsense'), /nonsense/);
    await assert.rejects(editor.ask('variables', { variablesReference: 12345 }));

    const args = ['-c', 'echo "$WORD" >&2; cat; exec ./program exit 7'];
    await editor.launchRequest({ program: 'sh', args, cwd: path.dirname(PROGRAM), env: { WORD: 'größe' } });
    assert.equal(await editor.exitAfter(() => editor.configurationDoneRequest()), 7);
    assert.deepEqual([editor.printed.stdout, editor.printed.stderr], [`sum ${SUM + 7 * 128}\n`, 'größe\n']);
  },
};

async function main() {
  const editor = new Editor();
  await editor.start();
  try {
    await scenarios[process.argv[2]](editor, ...process.argv.slice(3));
    if (!editor.isDisconnected) await editor.stop();
    console.log('ok');
    process.exit(0);
  } catch (error) {
    console.error(error, editor.printed);
    process.exit(1);
  }
}

main();
