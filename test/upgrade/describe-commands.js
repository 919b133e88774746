// With `node -r`, makes the command line print its commands and flags as JSON, in place of running one.
const { Command } = require(require.resolve('commander', { paths: [process.argv[1]] }));

const describe = (command) => ({
  arguments: command.registeredArguments.map(({ required, variadic, argChoices }) => ({
    required,
    variadic,
    choices: argChoices,
  })),
  flags: Object.fromEntries(
    command.options.map((option) => [
      option.long,
      {
        short: option.short,
        value: option.required ? 'required' : option.optional ? 'optional' : 'none',
        required: option.mandatory,
        variadic: option.variadic,
        choices: option.argChoices,
        default: option.defaultValue,
      },
    ]),
  ),
  commands: Object.fromEntries(command.commands.map((each) => [each.name(), describe(each)])),
});

Command.prototype.parseAsync = async function () {
  console.log(JSON.stringify(describe(this)));
};
